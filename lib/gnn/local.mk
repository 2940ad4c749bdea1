lib_libgraphshard_a_SOURCES += \
    %D%/batch.c %D%/batch.h \
    %D%/chain.c %D%/chain.h \
    %D%/ego.c %D%/ego.h \
    %D%/eval.c %D%/eval.h \
    %D%/fetch.c %D%/fetch.h \
    %D%/infer.c %D%/infer.h \
    %D%/journal.c %D%/journal.h \
    %D%/objective.c %D%/objective.h \
    %D%/sage.c %D%/sage.h \
    %D%/sample.c %D%/sample.h \
    %D%/settings.c %D%/settings.h \
    %D%/train.c %D%/train.h \
    %D%/view.c %D%/view.h

bin_PROGRAMS += bin/gtrain bin/geval
dist_man_MANS += man/gtrain.1 man/geval.1
