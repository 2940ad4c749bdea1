#include "base/cli.h"
#include "fed/strategies/strategy.h"
#include "fed/train.h"
#include "import/clients/flute_config.h"
#include "io/stream.h"

#define FIXED .role = GS_FIXED

int main(int argc, char **argv)
{
    const struct gs_cli cli = { .tool = "fedround",
                                .summary = "Train a model by simulated federated learning.",
                                .ranked = true };
    struct gs_fed_settings s = gs_fed_defaults();
    struct gs_privacy_settings *dp = &s.privacy;
    struct gs_fedlabels_settings *fl = &s.fedlabels;
    struct gs_flute_config config = { 0 };
    uint32_t gpus = 0;
    /* clang-format off */
    struct gs_opt opts[] = {
        GS_ARG("CLIENTS", &s.data, "a data set from gpack clients or gsynth clients"),
        GS_OPT_TEXT("--config", "FILE", &config.path, "FLUTE's YAML, which options override"),
        GS_OPT_PAIRS("--set", "KEY=VALUE", &config.overrides, "change one key of it; may be repeated"),
        GS_OPT_ENCODING,
        GS_OPT_TEXT("--data-path", "DIR", &config.folder, "where its relative paths start"),

        GS_OPT_HEADING("The model"),
        GS_OPT_TEXT("--arch", "NAME|LAYERS|FILE.onnx", &s.arch,
                    "lr, lr-sigmoid, cnn, cnn-leaf, lenet, resnet18, lstm, gru, a list of layers, or FILE.onnx; lr, or a small GRU for text", FIXED),
        GS_OPT_U32("--num-classes", "N", &s.classes, 0, 1 << 24, "outputs; 0 for the data's classes", FIXED),
        GS_OPT_U32("--vocab-size", "N", &s.tokens, 0, 1 << 24, "token ids; 0 for the data's", FIXED),
        GS_OPT_U32("--input-dim", "N", &s.inputs, 0, INT32_MAX, "fail unless samples have N values"),
        GS_OPT_CHOICE("--weight-init", "default|xavier_normal", &s.xavier, "how weights start", FIXED),
        GS_OPT_SWITCH("--no-standardize-targets", &s.raw_targets, "predict numbers in their own units", FIXED, .before = "false"),
        GS_OPT_SWITCH("--no-dropout", &s.no_dropout, "turn the dropout layers off", FIXED),
        GS_OPT_CHOICE("--precision", GS_PRECISIONS, &s.precision, "of the products and convolutions in training", FIXED, .before = "float32"),
        GS_OPT_REAL("--mlm-probability", "P", &s.mask_probability, 0, 1, "share of tokens that a masked language model predicts",
                    FIXED, .before = "0.15"),
        GS_OPT_TEXT("--freeze", "NAME,...", &s.freeze, "keep these tensors and modules as they start", FIXED),
        GS_OPT_TEXT("--freeze-layer", "TENSOR", &s.freeze_layer, "clients train it, but send no update", FIXED),
        GS_OPT_TEXT("--updatable", "REGEX", &s.updatable, "train only tensors whose names start so", FIXED),

        GS_OPT_HEADING("Rounds"),
        GS_OPT_U32("--rounds", "N", &s.rounds, 0, GS_NOT_SET - 1,
                   "until validation stops improving; 100 with noise or no validation", .role = GS_RECORDED),
        GS_OPT_TEXT("--clients-per-round", "K|A,B", &s.cohort,
                    "a count or a range; 0 for all; 10, or as fits the data", FIXED),
        GS_OPT_CHOICE("--sampling", "fixed|poisson", &s.sampling,
                      "exactly K clients, or K on average, as under global noise", FIXED),
        GS_OPT_REAL("--client-dropout", "P", &s.dropout, 0, 1, "chance that a client never answers", FIXED),
        GS_OPT_REAL("--stragglers", "P", &s.stragglers, 0, 1, "chance that it does part of its work", FIXED),
        GS_OPT_SWITCH("--drop-stragglers", &s.drop_stragglers, "leave such clients out", FIXED),
        GS_OPT_REAL("--bad-clients", "SHARE", &s.attack.share, 0, 1, "so many of the clients attack the run", FIXED),
        GS_OPT_CHOICE("--attack", GS_ATTACKS, &s.attack.kind, "what they do", FIXED),
        GS_OPT_REAL("--attack-scale", "X", &s.attack.scale, 0, 1e38, "how many times longer their updates are", FIXED),

        GS_OPT_HEADING("Strategies"),
        GS_OPT_CHOICE("--strategy", GS_NAMES_OF(gs_strategies), &s.strategy_row, "how updates are made and combined", FIXED),
        GS_OPT_REAL("--mu", "X", &s.mu, 0, 1e9, "FedProx's pull towards the global model; 0 for FedNova", FIXED),
        GS_OPT_CHOICE("--dga-weight", GS_WEIGHTINGS, &s.weighting, "what DGA weighs clients by", FIXED),
        GS_OPT_REAL("--softmax-beta", "X", &s.beta, -1e30, 1e30, "how sharply it does", FIXED),
        GS_OPT_SWITCH("--stats-on-smooth-grad", &s.stats_on_update,
                      "statistics of the update, not of the gradients", FIXED),
        GS_OPT_REAL("--stale-prob", "P", &s.stale, 0, 1, "chance that DGA gets an update a round late", FIXED),
        GS_OPT_U32("--concurrency", "M", &s.concurrency, 1, INT32_MAX,
                   "FedBuff's clients at work; twice those of a round", FIXED),
        GS_OPT_U32("--max-staleness", "N", &s.max_staleness, 0, 1000000,
                   "it stops a client that is more steps behind; 6 M / K", FIXED),
        GS_OPT_REAL("--trim", "SHARE", &s.trim, 0, 0.5, "what the trimmed mean drops at each end; 0.4", FIXED),
        GS_OPT_U32("--krum-bad", "F", &s.krum_bad, 0, INT32_MAX, "updates that Krum presumes bad; (K - 3) / 2", FIXED),
        GS_OPT_U32("--krum-keep", "N", &s.krum_keep, 1, INT32_MAX, "Multi-Krum averages the best N; K - F - 2", FIXED),

        GS_OPT_HEADING("DGA's learnt weights"),
        GS_OPT_TEXT("--rl-sizes", "LIST", &s.rl.sizes, "of the agent's layers; 4K,128,128,128,64,K", FIXED),
        GS_OPT_REAL("--rl-epsilon", "P", &s.rl.epsilon, 0, 1, "its first chance of trying random weights", FIXED),
        GS_OPT_REAL("--rl-epsilon-decay", "X", &s.rl.epsilon_decay, 0, 1, "scales that each round", FIXED),
        GS_OPT_REAL("--rl-final-epsilon", "P", &s.rl.final_epsilon, 0, 1, "while it stays above this", FIXED),
        GS_OPT_U32("--rl-memory", "N", &s.rl.memory, 1, 1 << 24, "rounds that it remembers", FIXED),
        GS_OPT_U32("--rl-batch-size", "N", &s.rl.batch_size, 1, 1 << 16, "and learns from in each", FIXED),
        GS_OPT_TEXT("--rl-optimizer", "RULE", &s.rl.optimizer.text, "with this optimiser", FIXED),
        GS_OPT_REAL("--rl-lr", "X", &s.rl.optimizer.rate, 0, 1e38, "at this rate", FIXED),
        GS_OPT_TEXT("--rl-schedule", "RULE", &s.rl.schedule_text, "and schedule", FIXED),
        GS_OPT_SWITCH("--rl-keep-ties", &s.rl.keep_ties, "keep its step if that validates as well as DGA's", FIXED),

        GS_OPT_HEADING("FedLabels"),
        GS_OPT_REAL("--labelled-share", "X", &fl->labelled_share, 0, 1, "of a client's samples keep their labels", FIXED),
        GS_OPT_REAL("--unlabelled-share", "X", &fl->unlabelled_share, 0, 1, "are used without; the rest", FIXED),
        GS_OPT_TEXT("--unlabelled", "PATH", &fl->unlabelled, "or take those from this data set"),
        GS_OPT_TEXT("--augmented", "PATH", &fl->augmented, "and their augmented copies from this"),
        GS_OPT_SWITCH("--augment", &fl->augment, "learn pseudo-labels on augmented copies; on with --augmented", FIXED),
        GS_OPT_U32("--labelled-steps", "N", &fl->labelled_steps, 1, INT32_MAX, "a client's steps on labels", FIXED),
        GS_OPT_U32("--unlabelled-steps", "N", &fl->unlabelled_steps, 0, INT32_MAX, "and on pseudo-labels", FIXED),
        GS_OPT_REAL("--unlabelled-lr", "X", &fl->rate, 0, 1e38, "at this rate; that of --client-lr", FIXED),
        GS_OPT_U32("--unlabelled-batch-size", "N", &fl->batch_size, 1, INT32_MAX, "in batches of N; --batch-size", FIXED),
        GS_OPT_U32("--burn-in", "N", &fl->burn_in, 0, INT32_MAX, "rounds before those begin", FIXED),
        GS_OPT_REAL("--temperature", "X", &fl->temperature, 1e-6, 1e6, "divides the logits", FIXED),
        GS_OPT_REAL("--label-threshold", "P", &fl->threshold, 0, 1, "a pseudo-label must be likelier", FIXED),
        GS_OPT_CHOICE("--confidence", GS_CONFIDENCES, &fl->confidence, "judge it by variance or by entropy", FIXED),
        GS_OPT_REAL("--pseudo-label-weight", "X", &fl->label_weight, 0, 1e9, "weight of their loss", FIXED),
        GS_OPT_REAL("--consistency-weight", "X", &fl->consistency_weight, 0, 1e9,
                    "of agreeing with the model from labels", FIXED),
        GS_OPT_REAL("--l2-weight", "X", &fl->l2_weight, 0, 1e9, "of staying near the global model", FIXED),

        GS_OPT_HEADING("On a client"),
        GS_OPT_REAL("--client-lr", "X", &s.client.optimizer.rate, 0, 1e38,
                    "learning rate; one that suits the optimiser, 0.1 for sgd", FIXED),
        GS_OPT_REAL("--lr-decay-factor", "X", &s.rate_decay, 0, 1e6,
                    "scales it whenever validation is no better", FIXED),
        GS_OPT_TEXT("--client-optimizer", "RULE", &s.client.optimizer.text, "such as sgd:momentum=0.9", FIXED),
        GS_OPT_U32("--batch-size", "N", &s.client.batch_size, 1, INT32_MAX, "samples in a batch", FIXED),
        GS_OPT_U32("--batch-tokens", "N", &s.client.batch_tokens, 0, INT32_MAX,
                   "batch text by length, up to N tokens; 0 not to", FIXED),
        GS_OPT_U32("--max-words", "N", &s.max_words, 0, INT32_MAX, "cut sentences here; 0 not to", FIXED),
        GS_OPT_U32("--local-epochs", "N", &s.client.epochs, 1, INT32_MAX, "passes over its samples", FIXED),
        GS_OPT_U64("--max-samples", "N", &s.client.max_samples, 0, INT64_MAX,
                   "stop after so many; 0 for no limit", FIXED),
        GS_OPT_REAL("--max-grad-norm", "X", &s.client.clip, 0, 1e38, "clip each gradient; 0 not to", FIXED),
        GS_OPT_REAL("--label-smoothing", "X", &s.client.label_smoothing, 0, 1, "spread this share of a label over all classes",
                    FIXED, .before = "0"),
        GS_OPT_REAL("--loss-divisor", "X", &s.client.loss_divisor, 1e-9, 1e9, "divide the loss by this", FIXED, .before = "1"),
        GS_OPT_SWITCH("--no-shuffle", &s.client.in_order, "take samples in the data's order", FIXED),
        GS_OPT_SWITCH("--personalize", &s.personalize, "each client keeps a private model too", FIXED),
        GS_OPT_REAL("--personal-share", "X", &s.personal_alpha, 0.0001, 0.9999,
                    "its first share in predictions", FIXED),
        GS_OPT_REAL("--quant-thresh", "Q", &s.quant_threshold, 0, 1,
                    "quantise updates, zeroing this share of each tensor", FIXED),
        GS_OPT_U32("--quant-bits", "N", &s.quant_bits, 1, 32, "bits for each entry that stays", FIXED),
        GS_OPT_REAL("--quant-anneal", "X", &s.quant_anneal, 0, 1e6, "scales the share each round", FIXED),

        GS_OPT_HEADING("On the server"),
        GS_OPT_TEXT("--server-optimizer", "RULE", &s.server.text, "such as fedadam or lamb", FIXED),
        GS_OPT_REAL("--server-lr", "X", &s.server.rate, 0, 1e38,
                    "learning rate; one that suits the optimiser, 1 for sgd", FIXED),
        GS_OPT_TEXT("--schedule", "RULE", &s.schedule_text, "such as step_lr:step_size=100:gamma=0.5", FIXED),
        GS_OPT_REAL("--server-max-grad-norm", "X", &s.server_clip, 0, 1e38,
                    "clip the mean update and replay's gradients; 0 not to", FIXED),
        GS_OPT_U64("--replay-samples", "N", &s.replay.max_samples, 0, INT32_MAX,
                   "train on so many of the server's own after each round", FIXED),
        GS_OPT_TEXT("--replay-optimizer", "RULE", &s.replay.optimizer.text, "with this optimiser", FIXED),
        GS_OPT_REAL("--replay-lr", "X", &s.replay.optimizer.rate, 0, 1e38, "at this rate; 0.01 for sgd", FIXED),
        GS_OPT_U32("--replay-batch-size", "N", &s.replay.batch_size, 1, INT32_MAX, "in batches of N", FIXED),

        GS_OPT_HEADING("Validation and test"),
        GS_OPT_U64("--val-freq", "N", &s.valid_every, 0, INT64_MAX, "rounds between validations; 0 for none", FIXED),
        GS_OPT_U64("--test-freq", "N", &s.test_every, 0, INT64_MAX, "rounds between tests; 0 for none"),
        GS_OPT_SWITCH("--initial-val", &s.initial_valid, "validate before the first round", FIXED),
        GS_OPT_SWITCH("--initial-test", &s.initial_test, "test before the first round"),
        GS_OPT_CHOICE("--criterion", GS_CRITERIA, &s.criterion, "what makes a model the best", FIXED),
        GS_OPT_SWITCH("--candidates", &s.candidates, "the outputs rank a sample's candidates", FIXED, .before = "false"),
        GS_OPT_SWITCH("--fall-back", &s.fall_back, "return to the best model after a validation", FIXED),
        GS_OPT_U32("--eval-max-words", "N", &s.eval_max_words, 0, INT32_MAX, "cut sentences here; 0 not to", FIXED),
        GS_OPT_SWITCH("--oov-correct", &s.oov_correct, "predicting an unknown word can be right", FIXED),
        GS_OPT_TEXT("--snapshots", "DIR", &s.snapshots, "keep the best model by each metric here"),
        GS_OPT_U64("--snapshot-freq", "N", &s.snapshot_every, 0, INT64_MAX, "and one every N rounds"),

        GS_OPT_HEADING("Differential privacy"),
        GS_OPT_REAL("--dp-clip", "X", &dp->clip, GS_LEAST_CLIP, GS_MOST_CLIP, "bound on the norm of an update", FIXED),
        GS_OPT_REAL("--adaptive-clip", "Q", &dp->clip_quantile, 0, 1,
                    "move it, from 0.1 by default, to this quantile of the norms", FIXED),
        GS_OPT_REAL("--clip-lr", "X", &dp->clip_rate, 0, 100, "at this rate", FIXED),
        GS_OPT_REAL("--clip-noise", "X", &dp->clip_noise, 0, 1e9,
                    "noise on the count of clipped updates; K / 20, or Z if that is more", FIXED),
        GS_OPT_REAL("--global-sigma", "Z", &dp->sigma, 0, 1e6, "noise on the sum, in such bounds", FIXED),
        GS_OPT_REAL("--target-epsilon", "X", &dp->target_epsilon, 1e-6, 1e6,
                    "find the noise that spends this in --rounds", FIXED),
        GS_OPT_REAL("--local-epsilon", "X", &dp->local_epsilon, 1e-6, 1e9,
                    "noise on each client, for this nominal epsilon", FIXED),
        GS_OPT_REAL("--delta", "X", &dp->delta, 1e-300, 0.5, "1e-7, or 1/(N ln N) if that is less", FIXED),
        GS_OPT_TEXT("--noise-key", "FILE", &dp->key_file, "32 secret bytes that make the run repeatable"),
        GS_OPT_SWITCH("--public-init", &dp->public_init, "no data of these clients went into --init", FIXED),
        GS_OPT_REAL("--max-weight", "X", &dp->max_weight, 1e-30, 1e15, "bound on DGA's scaled weights", FIXED),
        GS_OPT_REAL("--min-weight", "X", &dp->min_weight, 0, 1e15, "their floor after noise", FIXED),
        GS_OPT_REAL("--weight-scaler", "X", &dp->weight_scaler, 1e-30, 1e30, "their scale", FIXED),

        GS_OPT_HEADING("Privacy metrics, for text"),
        GS_OPT_SWITCH("--index-extraction", &s.audit.extraction, "measure which words updates give away", FIXED),
        GS_OPT_REAL("--max-allowed-overlap", "X", &s.audit.max_overlap, 0, 1e9, "drop clients above this", FIXED),
        GS_OPT_U32("--allowed-word-rank", "N", &s.audit.word_rank, 0, INT32_MAX, "higher ids count as rare"),
        GS_OPT_SWITCH("--leakage-metric", &s.audit.leakage, "measure FLUTE's practical epsilon", FIXED),
        GS_OPT_REAL("--max-leakage", "X", &s.audit.leakage_bound, 0, 700, "the most that it can be", FIXED),
        GS_OPT_SWITCH("--weighted-leakage", &s.audit.weighted, "weigh tokens by their probability", FIXED),
        GS_OPT_REAL("--max-allowed-leakage", "X", &s.audit.max_leakage, 0, 1e9, "drop clients above this", FIXED),
        GS_OPT_REAL("--adaptive-leakage", "Q", &s.audit.adaptive, 0, 1,
                    "or above this quantile of the last round", FIXED),
        GS_OPT_TEXT("--attacker-optimizer", "RULE", &s.audit.attacker.text, "the attacker's step", FIXED),
        GS_OPT_REAL("--attacker-lr", "X", &s.audit.attacker.rate, 0, 1e38, "and its rate", FIXED),

        GS_RUN_OPTIONS(&s.run),
        GS_OPT_U32("--num-gpus", "N", &gpus, 0, INT32_MAX, "above 0, the same as --device auto"),
        GS_OPT_SWITCH("--log-clients", &s.log_clients, "log an event for each client"),
        GS_OPT_SWITCH("--log-cosines", &s.log_cosines, "with its angle to the mean; doubles the work"),
        GS_OPT_U64("--cache", "MB", &s.cache_megabytes, 0, 1e9, "hold data in memory if it is no larger"),
        GS_OPT_END
    };
    /* clang-format on */
    struct gs_err err;

    s.opts = opts;
    gs_cli_parse(&cli, argc, argv, opts);
    if (gpus > 0 && !gs_opt_given(opts, "--device"))
        s.run.device = "auto";

    int rc = gs_flute_load(&config, &err) < 0 ? -1 : gs_flute_apply(&config, opts, &err);

    if (rc == 0 && (rc = gs_fed_train(&s, &err)) < 0)
        gs_flute_explain(&config, &err);
    const int status = gs_comm_finish(rc, &err);

    gs_flute_free(&config);
    return status;
}
