lib_libgraphshard_a_SOURCES += \
    %D%/aggregate.h \
    %D%/attention.h \
    %D%/augmentation.h \
    %D%/backend.c %D%/backend.h \
    %D%/buffer.c %D%/buffer.h \
    %D%/distribution.h \
    %D%/elementwise.h \
    %D%/embedding.h \
    %D%/failure.c \
    %D%/image.h \
    %D%/links.h \
    %D%/loss.h \
    %D%/map.h \
    %D%/norm.h \
    %D%/one_vs_all.h \
    %D%/optimizer.h \
    %D%/product.h \
    %D%/ranking.h \
    %D%/recurrent.h \
    %D%/reduce.h \
    %D%/sampled.h \
    %D%/samples.h \
    %D%/sampling.h \
    %D%/sparse.h \
    %D%/cpu/aggregate.c \
    %D%/cpu/attention.c \
    %D%/cpu/augmentation.c \
    %D%/cpu/compose.c %D%/cpu/compose.h \
    %D%/cpu/convolve.c %D%/cpu/convolve.h \
    %D%/cpu/convolve_im2col.c \
    %D%/cpu/convolve_patches.c \
    %D%/cpu/convolve_taps.c \
    %D%/cpu/convolve_winograd.c \
    %D%/cpu/cpu.c %D%/cpu/cpu.h \
    %D%/cpu/depthwise.c \
    %D%/cpu/distribution.c \
    %D%/cpu/draw.c \
    %D%/cpu/elementwise.c \
    %D%/cpu/embedding.c %D%/cpu/embedding.h \
    %D%/cpu/importance.c %D%/cpu/importance.h \
    %D%/cpu/links.c \
    %D%/cpu/loss.c \
    %D%/cpu/map.c \
    %D%/cpu/norm.c \
    %D%/cpu/one_vs_all.c \
    %D%/cpu/optimizer.c \
    %D%/cpu/pool.c \
    %D%/cpu/product.c \
    %D%/cpu/quantize.c \
    %D%/cpu/ranking.c \
    %D%/cpu/recurrent.c \
    %D%/cpu/reduce.c \
    %D%/cpu/row_list.c %D%/cpu/row_list.h \
    %D%/cpu/sampled.c %D%/cpu/sampled.h \
    %D%/cpu/sampled_loss.c %D%/cpu/sampled_loss.h \
    %D%/cpu/samples.c \
    %D%/cpu/sampling.c \
    %D%/cpu/scorer.c %D%/cpu/scorer.h \
    %D%/cpu/sparse.c
