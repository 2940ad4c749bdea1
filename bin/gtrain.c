#include <inttypes.h>
#include <string.h>

#include "base/cli.h"
#include "gnn/links/popularity.h"
#include "gnn/train.h"
#include "nn/retrieval.h"
#include "shard/files.h"
#include "tensor/attention.h"

#define FIXED .role = GS_FIXED
#define PACK_IT                                                                                    \
    "pack the data with 'gpack graph DATA | gpart --num-parts N -o GRAPH', and name GRAPH"

static bool given(const struct gs_gnn_settings *s, const char *name)
{
    return gs_opt_given(s->opts, name);
}

static bool is_set(const struct gs_gnn_settings *s, const char *name)
{
    return gs_opt_is_set(s->opts, name);
}

/* The paper's schedule: one update for each acceptance, none for a rejection. */
static int go_full_batch(struct gs_gnn_settings *s, struct gs_err *err)
{
    if (given(s, "--fan-out") || given(s, "--batch-size") || s->batches)
        return gs_fail_usage(err, "--full-batch takes no --fan-out, --batch-size or --batches");
    s->fan_out = NULL;
    s->batch_size = INT32_MAX;
    s->epochs = is_set(s, "--num-epochs") ? s->epochs : 2000;
    s->eval_every = is_set(s, "--eval-every") ? s->eval_every : 1;
    s->total_proposals = is_set(s, "--total-proposals") ? s->total_proposals : 7000;
    if (s->total_proposals && !is_set(s, "--max-proposals"))
        s->augment.chain.max_proposals = INT32_MAX;
    return 0;
}

/* Views made elsewhere leave the chain's settings with nothing to decide, and a run may take them
 * up at any point. */
static void leave_views_to_gaug(struct gs_gnn_settings *s)
{
    for (struct gs_opt *opt = gs_opt_find(s->opts, "--aug"); opt->value; opt++)
        opt->role = GS_PLAIN;
    s->augment.method = GS_AUG_NONE;
    s->augmented = true;
}

/* A run of no epochs may be preparing a checkpoint that later takes up --views, and --aug none may
 * be the control of a sweep with one preset. */
static int refuse_unused(const struct gs_gnn_settings *s, struct gs_err *err)
{
    const bool views = s->augmented || s->epochs == 0;

    if (gs_opts_require(s->opts, "--kl|--entropy-weight|--confidence|--option-loss|--extra-ratio",
                        views, "--aug or --views", err) < 0 ||
        gs_opts_require(s->opts, "--preset", views || given(s, "--aug"), "--aug or --views", err) <
            0)
        return -1;
    return 0;
}

static int check_options(struct gs_gnn_settings *s, struct gs_err *err)
{
    struct gs_gnn_sampler sampler;
    const struct gs_gnn_layer_type *type = gs_gnn_layer_types[s->shape.arch];

    if (gs_augment_check(&s->augment, s->opts, err) < 0 ||
        (s->full_batch && go_full_batch(s, err) < 0) ||
        (!s->batches && gs_gnn_settings_sampler(s, &sampler, err) < 0))
        return -1;
    if (s->dropout >= 1 || s->attention_dropout >= 1)
        return gs_fail_usage(err, "%s must be below 1",
                             s->dropout >= 1 ? "--dropout" : "--attention-dropout");
    if (s->batches && s->views)
        return gs_fail_usage(err, "batches carry their views: give --views to gsample");
    if (s->batches && strcmp(s->batches, "-") == 0 && strcmp(s->graph, "-") == 0)
        return gs_fail_usage(err, "with --batches on standard input, name the graph");
    if (s->patience && !s->eval_every)
        return gs_fail_usage(err, "--patience counts evaluations, so --eval-every cannot be 0");
    s->augmented = s->augment.method != GS_AUG_NONE;
    if (s->views)
        leave_views_to_gaug(s);
    if (s->shape.hidden == GS_NOT_SET)
        s->shape.hidden = type->default_hidden;
    if ((!s->batches && refuse_unused(s, err) < 0) ||
        gs_opts_require(s->opts, "--total-proposals", s->augment.method == GS_AUG_MH, "--aug mh",
                        err) < 0 ||
        gs_opts_require(s->opts, "--num-heads|--attention-dropout",
                        type->attention || given(s, "--arch"), "--arch gat", err) < 0)
        return -1;
    s->metric_from_task = !is_set(s, "--metric");
    s->preset_chosen = given(s, "--preset");
    return s->class_weights ? gs_gnn_labels_weigh(NULL, s->class_weights, false, 0, err) : 0;
}

static int follow_stream(struct gs_gnn_settings *s, const struct gs_replay_header *h,
                         struct gs_err *err)
{
    const char *name = gs_input_name(s->batches);

    if (given(s, "--fan-out") && strcmp(s->fan_out, h->fan_out) != 0)
        return gs_fail(err, "%s: was drawn with --fan-out %s, not %s", name, h->fan_out,
                       s->fan_out);
    if (given(s, "--batch-size") && s->batch_size != h->batch_size)
        return gs_fail(err, "%s: was drawn with --batch-size %" PRIu64 ", not %" PRIu32, name,
                       h->batch_size, s->batch_size);
    if (given(s, "--num-epochs") && s->epochs > h->last_epoch)
        return gs_fail(err, "%s: ends after epoch %" PRIu64 ", short of --num-epochs %" PRIu32,
                       name, h->last_epoch, s->epochs);
    if (s->augmented && !h->augmented)
        return gs_fail(
            err,
            "%s: has no views, which --aug needs; make them with gaug, and give them to gsample",
            name);
    if (h->target.task == GS_LINK_TASK &&
        (given(s, "--num-negative-edges") && s->target.negatives != h->target.negatives))
        return gs_fail(err, "%s: was drawn with --num-negative-edges %" PRIu32, name,
                       h->target.negatives);
    if (h->target.task == GS_LINK_TASK &&
        ((given(s, "--negative-sampler") && s->target.sampler != h->target.sampler) ||
         (given(s, "--temporal") && s->target.temporal != h->target.temporal)))
        return gs_fail(err, "%s: was drawn with another --negative-sampler or --temporal", name);
    s->fan_out = h->fan_out;
    s->batch_size = (uint32_t)h->batch_size;
    s->shape.layers = is_set(s, "--num-layers") ? s->shape.layers : h->layers;
    /* A resumed run follows a longer stream, whatever length its checkpoint has. */
    s->epochs = given(s, "--num-epochs") ? s->epochs : (uint32_t)h->last_epoch;
    s->run.seed = is_set(s, "--seed") ? s->run.seed : h->seed;
    if (h->augmented)
        leave_views_to_gaug(s);
    return refuse_unused(s, err);
}

static int parse_optimizer(struct gs_gnn_settings *s, const char *optimizer, const char *schedule,
                           struct gs_err *err)
{
    if (gs_rule_parse(&s->optimizer, optimizer, err) < 0 ||
        gs_schedule_parse(&s->schedule, schedule, err) < 0)
        return -1;
    if (s->optimizer.decay > 0)
        return gs_fail_usage(err, "give the weight decay as --decay, not in --optimizer");
    return 0;
}

int main(int argc, char **argv)
{
    const struct gs_cli cli = {
        .tool = "gtrain",
        .summary = "Train a graph neural network to predict classes, numbers or links.",
        .ranked = true
    };
    struct gs_gnn_settings s = {
        .graph = "-",
        .run = GS_RUN_DEFAULTS,
        .shape = { .layers = 2,
                   .hidden = GS_NOT_SET,
                   .heads = 8,
                   .decoder = GS_NOT_SET,
                   .embed_dim = GS_NOT_SET,
                   .popularity = GS_NOT_SET },
        .target = GS_TARGET_DEFAULTS,
        .link_loss = GS_NOT_SET,
        .protocol = { .ties = GS_NOT_SET, .sample = -1 },
        .sparse_rate = NAN,
        .fan_out = "10,25",
        .epochs = GS_NOT_SET,
        .batch_size = 1000,
        .batch_size_eval = 5000,
        .cache_size = 64 << 20,
        .log_every = 20,
        .eval_every = 5,
        .rate = 0.01,
        .decay = NAN,
        .augment = GS_AUGMENT_DEFAULTS(GS_AUG_NONE),
        .dropout = NAN,
        .attention_dropout = 0.5,
        .loss = { .kl = NAN, .entropy_weight = NAN, .confidence = 0.7, .option_loss = GS_NOT_SET },
        .extra_ratio = 1,
        .follow_stream = follow_stream,
    };
    int64_t gpus = 0;
    const char *optimizer = "adam", *schedule = "constant";
    struct gs_opt opts[] = {
        GS_ARG("GRAPH", &s.graph, "a graph, whole or in parts"),
        GS_OPT_HEADING("The network"),
        GS_OPT_CHOICE("--arch", GS_NAMES_OF(gs_gnn_layer_types), &s.shape.arch, "the kind of layer",
                      FIXED),
        GS_OPT_U32("--num-layers", "N", &s.shape.layers, 1, GS_MAX_LAYERS, "number of layers",
                   FIXED),
        GS_OPT_U32("--num-hidden", "N", &s.shape.hidden, 1, GS_MAX_WIDTH,
                   "width of a hidden layer, 64; or of each of GAT's heads, 8", FIXED),
        GS_OPT_U32("--num-heads", "N", &s.shape.heads, 1, GS_MAX_HEADS, "GAT's attention heads",
                   FIXED),
        GS_OPT_U32("--n-classes", "N", &s.shape.classes, 0, GS_MAX_WIDTH,
                   "outputs; 0 for the graph's classes", FIXED),
        GS_OPT_REAL("--dropout", "P", &s.dropout, 0, 1,
                    "chance of zeroing a hidden unit; 0.5 for classes, otherwise 0.2", FIXED),
        GS_OPT_REAL("--attention-dropout", "P", &s.attention_dropout, 0, 1,
                    "and one of GAT's attention weights", FIXED),
        GS_OPT_SWITCH("--residual", &s.shape.residual, "add each layer's input to its output",
                      FIXED),
        GS_OPT_SWITCH("--layer-norm", &s.shape.layer_norm,
                      "normalise each hidden layer before its ReLU", FIXED),
        GS_OPT_U32("--embed-dim", "N", &s.shape.embed_dim, 1, GS_MAX_WIDTH,
                   "width of a learnt row; by default --num-hidden", FIXED),
        GS_OPT_SWITCH("--use-node-embeddings", &s.shape.embed_all,
                      "give learnt rows to nodes with features too", FIXED),
        GS_OPT_HEADING("The task"),
        GS_TARGET_OPTIONS(&s.target),
        GS_OPT_CHOICE("--decoder", GS_NAMES_OF(gs_decoder_types), &s.shape.decoder,
                      "what scores a pair; dot by default", FIXED),
        GS_OPT_CHOICE("--loss", GS_LINK_LOSSES, &s.link_loss, "of a link and its negatives", FIXED),
        GS_OPT_U32("--popularity", "N", &s.shape.popularity, 0, GS_MAX_POPULARITY,
                   "counts of a destination's links, over ever shorter times, in a score", FIXED),
        GS_OPT_CHOICE("--ties", GS_TIES, &s.protocol.ties,
                      "whether equal scores rank above a link, half do, or none", FIXED),
        GS_OPT_I64("--neg-sample-size-eval", "N", &s.protocol.sample, -1, GS_MAX_NODES,
                   "rank links against so many nodes; -1 for all", FIXED),
        GS_OPT_HEADING("Training"),
        GS_OPT_U32("--num-epochs", "N", &s.epochs, 0, INT32_MAX,
                   "passes over the training nodes; by default until validation stops improving",
                   .role = GS_RECORDED),
        GS_OPT_U32("--batch-size", "N", &s.batch_size, 1, INT32_MAX,
                   "training nodes or links in a step, over all ranks", FIXED),
        GS_OPT_TEXT("--fan-out", "N,N", &s.fan_out,
                    "neighbours drawn, input layer first; -1 for all", FIXED),
        GS_OPT_SWITCH("--full-batch", &s.full_batch,
                      "all nodes and edges in each step, on the paper's schedule", FIXED),
        GS_OPT_TEXT("--batches", "FILE", &s.batches, "train on this stream from gsample"),
        GS_OPT_REAL("--lr", "X", &s.rate, 0, INFINITY, "learning rate", FIXED),
        GS_OPT_REAL("--sparse-lr", "X", &s.sparse_rate, 0, INFINITY,
                    "that of learnt rows; by default --lr", FIXED),
        GS_OPT_TEXT("--optimizer", "RULE", &optimizer, "such as adamw or sgd:momentum=0.9", FIXED,
                    .before = "adam"),
        GS_OPT_TEXT("--schedule", "RULE", &schedule,
                    "of the rate by epoch, such as step_lr:step_size=50:gamma=0.5", FIXED,
                    .before = "constant"),
        GS_OPT_REAL("--decay", "X", &s.decay, 0, INFINITY,
                    "weight decay; by default from the features and the number of training nodes",
                    FIXED),
        GS_OPT_TEXT("--class-weights", "X,X", &s.class_weights,
                    "a weight for each class, or 'balanced'", FIXED),
        GS_OPT_CHOICE("--precision", GS_PRECISIONS, &s.shape.precision,
                      "of features, exchanged rows and matrix products", FIXED),
        GS_OPT_BYTES("--cache-size", &s.cache_size,
                     "a rank's memory for copies of other ranks' features"),
        GS_OPT_HEADING("Evaluation and reports"),
        GS_OPT_U32("--eval-every", "N", &s.eval_every, 0, INT32_MAX,
                   "epochs between evaluations; 0 for the last only", FIXED),
        GS_OPT_CHOICE("--metric", GS_METRIC_WORDS, &s.metric,
                      "what makes an evaluation the best; for two classes roc-auc", FIXED),
        GS_OPT_U32("--patience", "N", &s.patience, 0, INT32_MAX,
                   "end after so many that are not; 0 for never", .role = GS_RECORDED),
        GS_OPT_U32("--batch-size-eval", "N", &s.batch_size_eval, 1, INT32_MAX,
                   "nodes that a rank fetches for at a time"),
        GS_OPT_U32("--log-every", "N", &s.log_every, 1, 1e6,
                   "steps that the log's speeds are means over"),
        GS_OPT_TEXT("--summary", "FILE", &s.summary, "append DistMHAug's summary line"),
        GS_OPT_TEXT("--graph-name", "NAME", &s.graph_name,
                    "the name in that line; by default GRAPH's"),
        GS_AUGMENT_OPTIONS(&s.augment),
        GS_OPT_HEADING("Training on views (defaults come from the preset)"),
        GS_OPT_TEXT("--views", "FILE", &s.views, "train on these from gaug, in place of --aug"),
        GS_OPT_REAL("--kl", "X", &s.loss.kl, 0, 1e9, "weight of the consistency loss", FIXED),
        GS_OPT_REAL("--entropy-weight", "X", &s.loss.entropy_weight, 0, 1e9,
                    "weight of the entropy loss", FIXED),
        GS_OPT_REAL("--confidence", "P", &s.loss.confidence, 0, 1,
                    "both count only predictions this sure; 0 for the paper's losses", FIXED,
                    .before = "0"),
        GS_OPT_U32("--option-loss", "0|1|2", &s.loss.option_loss, 0, 2,
                   "consistency by KL, by symmetrised KL, or with pseudo-labels", FIXED),
        GS_OPT_REAL("--extra-ratio", "X", &s.extra_ratio, 0, 1,
                    "nodes in those losses for each labelled one", FIXED, .before = "1"),
        GS_OPT_U64("--total-proposals", "N", &s.total_proposals, 0, INT64_MAX,
                   "end when the chain has made so many; 0 for never", .role = GS_RECORDED),
        GS_RUN_OPTIONS(&s.run),
        GS_OPT_HEADING("DistMHAug's other flags"),
        GS_OPT_REFUSED("--part-config", "FILE", PACK_IT),
        GS_OPT_REFUSED("--dataset", "NAME", PACK_IT),
        GS_OPT_IGNORED("--ip-config", "FILE", "mpirun or srun places the ranks"),
        GS_OPT_IGNORED("--ssh-key", "FILE", "mpirun or srun starts the ranks"),
        GS_OPT_IGNORED("--backend", "NAME", "the transport is MPI"),
        GS_OPT_I64("--num-gpus", "N", &gpus, -1, INT32_MAX, "above 0, the same as --device auto"),
        GS_OPT_IGNORED("--local-rank", "N", "MPI numbers the ranks"),
        GS_OPT_IGNORED("--pad-data", NULL, "ranks share each batch, so none needs padding"),
        GS_OPT_END
    };
    struct gs_run run = { 0 };
    struct gs_err err;

    gs_cli_parse(&cli, argc, argv, s.opts = opts);
    if (gpus > 0 && !given(&s, "--device"))
        s.run.device = "auto";
    int rc = gs_run_join(&run, "gnn", &s.run, opts, &err);

    if (rc == 0 &&
        (check_options(&s, &err) < 0 || parse_optimizer(&s, optimizer, schedule, &err) < 0))
        rc = gs_everywhere(-1, &err);
    if (rc == 0 && !s.run.check_only)
        rc = gs_gnn_train(&run, &s, &err);
    gs_run_close(&run);
    return gs_comm_finish(rc, &err);
}
