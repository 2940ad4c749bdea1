lib_libgraphshard_a_SOURCES += \
    %D%/export.c %D%/export.h \
    %D%/fetch.c %D%/fetch.h \
    %D%/import.c %D%/import.h \
    %D%/load.c %D%/load.h \
    %D%/model.c %D%/model.h \
    %D%/tables.c %D%/tables.h \
    %D%/weights.c %D%/weights.h \
    %D%/eval/eval.c %D%/eval/eval.h \
    %D%/eval/known.c %D%/eval/known.h \
    %D%/eval/rank.c %D%/eval/rank.h \
    %D%/models/complex.c \
    %D%/models/distmult.c \
    %D%/models/quate.c \
    %D%/models/rescal.c \
    %D%/models/rotate.c \
    %D%/models/simple.c \
    %D%/models/table.c \
    %D%/models/transe.c \
    %D%/models/transr.c \
    %D%/models/type.h \
    %D%/query/query.c %D%/query/query.h \
    %D%/query/search.c %D%/query/search.h \
    %D%/train/assess.c %D%/train/assess.h \
    %D%/train/average.c %D%/train/average.h \
    %D%/train/one_vs_all.c %D%/train/one_vs_all.h \
    %D%/train/recipe.c %D%/train/recipe.h \
    %D%/train/sampled.c %D%/train/sampled.h \
    %D%/train/settings.c %D%/train/settings.h \
    %D%/train/streams.c %D%/train/streams.h \
    %D%/train/train.c %D%/train/train.h \
    %D%/train/trainer.c %D%/train/trainer.h \
    %D%/train/tuning.c %D%/train/tuning.h

bin_PROGRAMS += bin/kgtrain bin/kgquery bin/gexport
dist_man_MANS += man/kgtrain.1 man/kgquery.1 man/gexport.1
unit_tests += tests/unit/kge/step
