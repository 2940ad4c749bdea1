#include <math.h>

#include "base/cli.h"
#include "kge/train/train.h"

#define FIXED .role = GS_FIXED
#define RECORDED .role = GS_RECORDED
#define PACK_IT                                                                                    \
    "pack the data with 'gpack triples DATA | gpart --num-parts N -o TRIPLES', and name TRIPLES"

int main(int argc, char **argv)
{
    const struct gs_cli cli = { .tool = "kgtrain",
                                .summary = "Train embeddings of a knowledge graph.",
                                .ranked = true };
    struct gs_kge_settings s = gs_kge_defaults;
    struct gs_regularization *r = &s.regularization;
    int64_t gpu = -1;
    struct gs_opt opts[] = {
        GS_ARG("TRIPLES", &s.data, "a knowledge graph, whole or in parts"),
        GS_OPT_TEXT("--preset", "NAME", &s.preset,
                    "a recipe, such as complex-n3; without options for training, auto"),
        GS_OPT_HEADING("The model"),
        GS_KGE_MODEL_OPTIONS(&s.model),
        GS_OPT_REAL("--init-std", "X", &s.deviation, 0, 1e6,
                    "draw initial values normally; 0 for DGL-KE's uniform ones", FIXED),
        GS_OPT_HEADING("Steps"),
        GS_OPT_U64("--max-step", "N", &s.steps, 0, 1e9, "steps of each of DGL-KE's workers",
                   RECORDED),
        GS_OPT_U32("--num-proc", "N", &s.workers, 1, 8192,
                   "that many workers; only multiplies steps and intervals", RECORDED),
        GS_OPT_REAL("--num-epochs", "X", &s.epochs, 0, 1e6,
                    "passes over the triples, in place of --max-step", RECORDED),
        GS_OPT_SWITCH("--until-plateau", &s.until_plateau,
                      "in place of both, train until validation stops improving", RECORDED,
                      .before = "false"),
        GS_OPT_U32("--batch-size", "N", &s.batch_size, 1, 1 << 20, "triples in a step", FIXED),
        GS_OPT_REAL("--lr", "X", &s.rate, 0, INFINITY, "Adagrad's learning rate", FIXED),
        GS_OPT_CHOICE("--optimizer", "row-adagrad|adagrad", &s.optimizer,
                      "an accumulator for each row, or for each float", FIXED),
        GS_OPT_SWITCH("--average", &s.average, "make the model a running mean of the weights",
                      FIXED, .before = "false"),
        GS_OPT_CHOICE("--precision", GS_PRECISIONS, &s.precision,
                      "of the products of queries and candidates", FIXED, .before = "float32"),
        GS_OPT_U64("--log-interval|-log", "N", &s.log_interval, 0, 1e12,
                   "steps between lines of the log; 0 for each epoch"),
        GS_OPT_HEADING("Negatives"),
        GS_OPT_U32("--neg-sample-size", "N", &s.chunk, 1, 1 << 20, "negatives of each triple",
                   FIXED),
        GS_OPT_SWITCH("--neg-deg-sample", &s.by_degree, "and as many again, by degree", FIXED),
        GS_OPT_CHOICE("--negatives", "shared|all|local", &s.negatives,
                      "draw them from all entities, with less traffic if shared, or the rank's",
                      FIXED),
        GS_OPT_SWITCH("--one-vs-all|--1vsall", &s.one_vs_all, "draw none: score every entity",
                      FIXED),
        GS_OPT_HEADING("The loss"),
        GS_OPT_CHOICE("--loss-genre", GS_KGE_LOSSES, &s.loss,
                      "the loss; CE is softmax cross-entropy", FIXED),
        GS_OPT_SWITCH("--pairwise|-pw", &s.pairwise, "take it of differences between scores",
                      FIXED),
        GS_OPT_REAL("--margin|-m", "X", &s.margin, -1e6, 1e6, "the hinge's margin", FIXED),
        GS_OPT_SWITCH("--neg-adversarial-sampling|-adv", &s.adversarial,
                      "weigh negatives by the softmax of their scores", FIXED),
        GS_OPT_REAL("--adversarial-temperature|-a", "X", &s.temperature, 0, 1e6,
                    "multiplies those scores", FIXED),
        GS_OPT_SWITCH("--has-edge-importance", &s.weighted, "weigh triples by their importance",
                      FIXED),
        GS_OPT_CHOICE("--regularizer", "lp|n3", &r->regularizer, "DGL-KE's, or the nuclear 3-norm",
                      FIXED),
        GS_OPT_REAL("--regularization-coef|-rc", "X", &r->coefficient, 0, 1e6,
                    "its weight; for n3, found on validation by default", FIXED),
        GS_OPT_U32("--regularization-norm|-rn", "P", &r->norm, 0, 16, "the power of lp", FIXED),
        GS_OPT_REAL("--entity-dropout", "P", &r->entity_dropout, 0, 0.99,
                    "chance of zeroing a float of an entity", FIXED),
        GS_OPT_REAL("--relation-dropout", "P", &r->relation_dropout, 0, 0.99, "and of a relation",
                    FIXED),
        GS_OPT_HEADING("Evaluation"),
        GS_OPT_SWITCH("--valid", &s.valid, "validate now and then, and at the end", RECORDED),
        GS_OPT_U64("--eval-interval", "N", &s.eval_interval, 0, 1e12,
                   "steps between validations; 0, as with --num-epochs, for each epoch", RECORDED),
        GS_OPT_U64("--max-valid", "N", &s.max_valid, 0, 1e12,
                   "validate on at most so many triples; 0 for all", FIXED, .before = "0"),
        GS_OPT_U32("--patience", "N", &s.patience, 0, INT32_MAX,
                   "stop after so many that are no better; 0 never to", RECORDED),
        GS_OPT_REAL("--lr-decay", "X", &s.rate_decay, 0, 1,
                    "multiplies the learning rate after each of those", FIXED),
        GS_OPT_SWITCH("--test", &s.test, "test the finished model"),
        GS_KGE_PROTOCOL_OPTIONS(&s.protocol),
        GS_OPT_HEADING("Threads"),
        GS_OPT_SWITCH("--rel-part", &s.by_relation,
                      "divide a rank's triples among its threads by relation", FIXED),
        GS_OPT_I64("--force-sync-interval", "N", &s.sync_interval, -1, 1e6,
                   "steps of each thread between barriers; -1 for 16"),
        GS_RUN_OPTIONS(&s.run),
        GS_OPT_SWITCH("--no-save-emb", &s.no_model, "write no model"),
        GS_OPT_HEADING("DGL-KE's other flags"),
        GS_OPT_REFUSED("--dataset", "NAME", PACK_IT),
        GS_OPT_REFUSED("--data-path", "DIR", PACK_IT),
        GS_OPT_REFUSED("--data-files", "FILE", PACK_IT),
        GS_OPT_REFUSED("--format", "NAME", PACK_IT),
        GS_OPT_REFUSED("--delimiter", "CHAR", PACK_IT),
        GS_OPT_REFUSED("--save-path", "DIR",
                       "name the model with -o; gexport writes DGL-KE's folder"),
        GS_OPT_IGNORED("--batch-size-eval", "N", "ranking chooses its own blocks"),
        GS_OPT_IGNORED("--num-thread", "N", "each of --threads is a worker"),
        GS_OPT_IGNORED("--num-client-proc", "N", "give --num-proc the workers of all machines"),
        GS_OPT_IGNORED("--async-update", NULL, "threads never wait to update a row"),
        GS_OPT_I64("--gpu", "ID", &gpu, -1, INT32_MAX, "from 0 up, the same as --device auto"),
        GS_OPT_IGNORED("--mix-cpu-gpu", NULL, "more ranks divide the tables among more devices"),
        GS_OPT_IGNORED("--ip-config", "FILE", "mpirun or srun places the ranks"),
        GS_OPT_IGNORED("--ssh-key", "FILE", "mpirun or srun starts the ranks"),
        GS_OPT_IGNORED("--path", "DIR", "ranks need no workspace"),
        GS_OPT_END
    };
    struct gs_err err;

    gs_cli_parse(&cli, argc, argv, opts);
    if (gpu >= 0 && !gs_opt_given(opts, "--device"))
        s.run.device = "auto";
    return gs_comm_finish(gs_kge_train(&s, opts, &err), &err);
}
