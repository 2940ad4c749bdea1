lib_libgraphshard_a_SOURCES += \
    %D%/attack.c %D%/attack.h \
    %D%/augment.c %D%/augment.h \
    %D%/balance.c %D%/balance.h \
    %D%/batch.c %D%/batch.h \
    %D%/client.c \
    %D%/client_vectors.c %D%/client_vectors.h \
    %D%/cohort.c \
    %D%/defaults.c \
    %D%/eval.c %D%/eval.h \
    %D%/evaluate.c %D%/evaluate.h \
    %D%/federation.h \
    %D%/inputs.c %D%/inputs.h \
    %D%/local.c %D%/local.h \
    %D%/log.c \
    %D%/model.c %D%/model.h \
    %D%/onnx.c %D%/onnx.h \
    %D%/personal.c %D%/personal.h \
    %D%/predictions.c %D%/predictions.h \
    %D%/ranked.c %D%/ranked.h \
    %D%/replicas.c %D%/replicas.h \
    %D%/round.c \
    %D%/runner.c %D%/runner.h \
    %D%/settings.c %D%/settings.h \
    %D%/setup.c \
    %D%/staging.c %D%/staging.h \
    %D%/start.c \
    %D%/sum.c %D%/sum.h \
    %D%/targets.c %D%/targets.h \
    %D%/train.c %D%/train.h \
    %D%/unlabelled.c %D%/unlabelled.h \
    %D%/privacy/accountant.c %D%/privacy/accountant.h \
    %D%/privacy/audit.c %D%/privacy/audit.h \
    %D%/privacy/guarantee.c %D%/privacy/guarantee.h \
    %D%/privacy/mechanism.c %D%/privacy/mechanism.h \
    %D%/strategies/dga.c \
    %D%/strategies/dga_rl.c \
    %D%/strategies/fedavg.c \
    %D%/strategies/fedbn.c \
    %D%/strategies/fedbuff.c \
    %D%/strategies/fedlabels.c \
    %D%/strategies/fednova.c \
    %D%/strategies/fedprox.c \
    %D%/strategies/krum.c \
    %D%/strategies/median.c \
    %D%/strategies/scaffold.c \
    %D%/strategies/strategy.h \
    %D%/strategies/table.c \
    %D%/strategies/trimmed_mean.c

bin_PROGRAMS += bin/fedround
check_PROGRAMS += tests/support/set_weights
unit_tests += tests/unit/fed/fed
dist_man_MANS += man/fedround.1
