#include "base/cli.h"
#include "gnn/train.h"

#define FIXED .role = GS_FIXED
#define PACK_IT                                                                                    \
    "pack the data with 'gpack graph DATA | gpart --num-parts N -o GRAPH', and name GRAPH"

int main(int argc, char **argv)
{
    const struct gs_cli cli = { .tool = "gtrain",
                                .summary = "Train a graph neural network to classify nodes.",
                                .ranked = true };
    struct gs_gnn_settings s = {
        .graph = "-",
        .run = GS_RUN_DEFAULTS,
        .shape = { .layers = 2, .hidden = 16, .heads = 8 },
        .fan_out = "10,25",
        .epochs = 20,
        .batch_size = 1000,
        .batch_size_eval = 5000,
        .cache_size = 64 << 20,
        .log_every = 20,
        .eval_every = 5,
        .rate = 0.003,
        .decay = 0.0005,
        .augment = GS_AUGMENT_DEFAULTS(GS_AUG_NONE),
        .objective = { .dropout = 0.5, .attention_dropout = 0.5, .kl = NAN, .entropy_weight = NAN },
    };
    struct gs_opt opts[] = {
        GS_ARG("GRAPH", &s.graph, "a graph, whole or in parts"),
        GS_OPT_HEADING("The network"),
        GS_OPT_CHOICE("--arch", GS_GNN_ARCHS, &s.shape.arch, "the kind of layer", FIXED),
        GS_OPT_U32("--num-layers", "N", &s.shape.layers, 1, GS_MAX_LAYERS, "number of layers",
                   FIXED),
        GS_OPT_U32("--num-hidden", "N", &s.shape.hidden, 1, GS_MAX_WIDTH,
                   "width of a hidden layer, or of each head", FIXED),
        GS_OPT_U32("--num-heads", "N", &s.shape.heads, 1, GS_MAX_HEADS, "GAT's attention heads",
                   FIXED),
        GS_OPT_U32("--n-classes", "N", &s.shape.classes, 0, GS_MAX_WIDTH,
                   "outputs; 0 for the graph's classes", FIXED),
        GS_OPT_REAL("--dropout", "P", &s.objective.dropout, 0, 1, "chance of zeroing a hidden unit",
                    FIXED),
        GS_OPT_REAL("--attention-dropout", "P", &s.objective.attention_dropout, 0, 1,
                    "and one of GAT's attention weights", FIXED),
        GS_OPT_HEADING("Training"),
        GS_OPT_U32("--num-epochs", "N", &s.epochs, 0, INT32_MAX, "passes over the training nodes",
                   .role = GS_RECORDED),
        GS_OPT_U32("--batch-size", "N", &s.batch_size, 1, INT32_MAX,
                   "training nodes in a step, over all ranks", FIXED),
        GS_OPT_TEXT("--fan-out", "N,N", &s.fan_out,
                    "neighbours drawn, input layer first; -1 for all", FIXED),
        GS_OPT_SWITCH("--full-batch", &s.full_batch,
                      "all nodes and edges in each step, on the paper's schedule", FIXED),
        GS_OPT_TEXT("--batches", "FILE", &s.batches, "train on this stream from gsample"),
        GS_OPT_REAL("--lr", "X", &s.rate, 0, INFINITY, "Adam's learning rate", FIXED),
        GS_OPT_REAL("--decay", "X", &s.decay, 0, INFINITY, "weight decay", FIXED),
        GS_OPT_TEXT("--class-weights", "X,X", &s.class_weights,
                    "a weight for each class, or 'balanced'", FIXED),
        GS_OPT_CHOICE("--precision", GS_PRECISIONS, &s.shape.precision,
                      "of features, exchanged rows and matrix products", FIXED),
        GS_OPT_BYTES("--cache-size", &s.cache_size,
                     "a rank's memory for copies of other ranks' features"),
        GS_OPT_HEADING("Evaluation and reports"),
        GS_OPT_U32("--eval-every", "N", &s.eval_every, 0, INT32_MAX,
                   "epochs between evaluations; 0 for the last only", FIXED),
        GS_OPT_CHOICE("--metric", GS_METRIC_WORDS, &s.metric, "what makes an evaluation the best",
                      FIXED),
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
        GS_OPT_HEADING("Training on views (the weights' defaults come from the preset)"),
        GS_OPT_TEXT("--views", "FILE", &s.views, "train on these from gaug, in place of --aug"),
        GS_OPT_REAL("--kl", "X", &s.objective.kl, 0, 1e9, "weight of the consistency loss", FIXED),
        GS_OPT_REAL("--entropy-weight", "X", &s.objective.entropy_weight, 0, 1e9,
                    "weight of the entropy loss", FIXED),
        GS_OPT_U32("--option-loss", "0|1", &s.objective.option_loss, 0, 1,
                   "consistency by KL, or by symmetrised KL", FIXED),
        GS_OPT_U64("--total-proposals", "N", &s.total_proposals, 0, INT64_MAX,
                   "end when the chain has made so many; 0 for never", .role = GS_RECORDED),
        GS_RUN_OPTIONS(&s.run),
        GS_OPT_HEADING("DistMHAug's other flags"),
        GS_OPT_REFUSED("--part-config", "FILE", PACK_IT),
        GS_OPT_REFUSED("--dataset", "NAME", PACK_IT),
        GS_OPT_IGNORED("--ip-config", "FILE", "mpirun or srun places the ranks"),
        GS_OPT_IGNORED("--ssh-key", "FILE", "mpirun or srun starts the ranks"),
        GS_OPT_IGNORED("--backend", "NAME", "the transport is MPI"),
        GS_OPT_IGNORED("--num-gpus", "N", "training runs on CPUs"),
        GS_OPT_IGNORED("--local-rank", "N", "MPI numbers the ranks"),
        GS_OPT_IGNORED("--pad-data", NULL, "ranks share each batch, so none needs padding"),
        GS_OPT_END
    };
    struct gs_err err;

    gs_cli_parse(&cli, argc, argv, s.opts = opts);
    return gs_comm_finish(gs_gnn_train(&s, &err), &err);
}
