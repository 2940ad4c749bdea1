lib_libgraphshard_a_SOURCES += \
    %D%/data.c %D%/data.h \
    %D%/eval.c %D%/eval.h \
    %D%/infer.c %D%/infer.h \
    %D%/loader.c %D%/loader.h \
    %D%/model.c %D%/model.h \
    %D%/network.c %D%/network.h \
    %D%/node_tables.c %D%/node_tables.h \
    %D%/objective.c %D%/objective.h \
    %D%/pass.c %D%/pass.h \
    %D%/report.c %D%/report.h \
    %D%/settings.c %D%/settings.h \
    %D%/train.c %D%/train.h \
    %D%/augment/advance.c %D%/augment/advance.h \
    %D%/augment/augment.c %D%/augment/augment.h \
    %D%/augment/chain.c %D%/augment/chain.h \
    %D%/augment/ego.c %D%/augment/ego.h \
    %D%/augment/loss.c %D%/augment/loss.h \
    %D%/augment/views.c %D%/augment/views.h \
    %D%/features/cache.c %D%/features/cache.h \
    %D%/features/demand.c %D%/features/demand.h \
    %D%/features/features.c %D%/features/features.h \
    %D%/features/fetch.c %D%/features/fetch.h \
    %D%/features/inputs.c %D%/features/inputs.h \
    %D%/features/learnt.c %D%/features/learnt.h \
    %D%/features/node_names.c %D%/features/node_names.h \
    %D%/features/projection.c %D%/features/projection.h \
    %D%/layers/convolution.c %D%/layers/convolution.h \
    %D%/layers/gat.c \
    %D%/layers/gcn.c \
    %D%/layers/gin.c \
    %D%/layers/layer.h \
    %D%/layers/sage.c \
    %D%/layers/stage.c %D%/layers/stage.h \
    %D%/layers/table.c \
    %D%/links/decoder.c %D%/links/decoder.h \
    %D%/links/distmult.c \
    %D%/links/dot.c \
    %D%/links/loss.c %D%/links/loss.h \
    %D%/links/mlp.c \
    %D%/links/popularity.c %D%/links/popularity.h \
    %D%/links/recommend.c %D%/links/recommend.h \
    %D%/links/search.c %D%/links/search.h \
    %D%/links/table.c \
    %D%/sample/batch.c %D%/sample/batch.h \
    %D%/sample/block.c %D%/sample/block.h \
    %D%/sample/draw.c %D%/sample/draw.h \
    %D%/sample/emit.c %D%/sample/emit.h \
    %D%/sample/link_batch.c %D%/sample/link_batch.h \
    %D%/sample/loops.c %D%/sample/loops.h \
    %D%/sample/prune.c %D%/sample/prune.h \
    %D%/sample/replay.c %D%/sample/replay.h \
    %D%/sample/resident.c %D%/sample/resident.h \
    %D%/sample/restriction.c %D%/sample/restriction.h \
    %D%/sample/sample.c %D%/sample/sample.h \
    %D%/sample/target.c %D%/sample/target.h \
    %D%/sample/topology.c %D%/sample/topology.h \
    %D%/sample/view.c %D%/sample/view.h \
    %D%/tasks/classification.c \
    %D%/tasks/labels.c %D%/tasks/labels.h \
    %D%/tasks/link.c \
    %D%/tasks/multi_label.c \
    %D%/tasks/regression.c \
    %D%/tasks/score.c %D%/tasks/score.h \
    %D%/tasks/table.c \
    %D%/tasks/task.h

bin_PROGRAMS += bin/gaug bin/gsample bin/gtrain bin/geval
dist_man_MANS += man/gaug.1 man/gsample.1 man/gtrain.1 man/geval.1
unit_tests += tests/unit/gnn/chain tests/unit/gnn/network tests/unit/gnn/sample \
    tests/unit/gnn/typed
