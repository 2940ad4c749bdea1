lib_libgraphshard_a_SOURCES += \
    %D%/arch.c %D%/arch.h \
    %D%/candidates.c %D%/candidates.h \
    %D%/crop.c \
    %D%/finish.c %D%/finish.h \
    %D%/fuse.c \
    %D%/ids.c %D%/ids.h \
    %D%/memory.c \
    %D%/net.c %D%/net.h \
    %D%/optimizer.c %D%/optimizer.h \
    %D%/padding.c %D%/padding.h \
    %D%/params.c %D%/params.h \
    %D%/plan.c %D%/plan.h \
    %D%/pretrained.c %D%/pretrained.h \
    %D%/ranking.c %D%/ranking.h \
    %D%/regression.c %D%/regression.h \
    %D%/retrieval.c %D%/retrieval.h \
    %D%/schedule.c %D%/schedule.h \
    %D%/spec.c %D%/spec.h \
    %D%/trace.c %D%/trace.h \
    %D%/value.c %D%/value.h \
    %D%/workspace.c %D%/workspace.h \
    %D%/ops/arguments.c \
    %D%/ops/conv_transpose.c \
    %D%/ops/dropout.c \
    %D%/ops/einsum.c \
    %D%/ops/elementwise.c \
    %D%/ops/gather.c \
    %D%/ops/image.c \
    %D%/ops/index.c \
    %D%/ops/map.c \
    %D%/ops/norm.c \
    %D%/ops/ops.h \
    %D%/ops/pad.c \
    %D%/ops/product.c \
    %D%/ops/pytorch.c \
    %D%/ops/range.c \
    %D%/ops/recurrent.c \
    %D%/ops/reduce.c \
    %D%/ops/resize.c \
    %D%/ops/slice.c \
    %D%/ops/softmax.c \
    %D%/ops/table.c %D%/ops/table.h \
    %D%/ops/view.c \
    %D%/optimizers/adam.c \
    %D%/optimizers/adamax.c \
    %D%/optimizers/adamw.c \
    %D%/optimizers/fedopt.c \
    %D%/optimizers/lamb.c \
    %D%/optimizers/lars.c \
    %D%/optimizers/lars_sgd.c \
    %D%/optimizers/sgd.c \
    %D%/optimizers/update.h

unit_tests += tests/unit/nn/convolve tests/unit/nn/layers tests/unit/nn/operators tests/unit/nn/retrieval
