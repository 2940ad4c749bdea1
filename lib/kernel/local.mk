lib_libgraphshard_a_SOURCES += \
    %D%/bf16.h \
    %D%/compare.c \
    %D%/dense.c \
    %D%/embedding.c \
    %D%/gemm.c %D%/gemm.h \
    %D%/install.h \
    %D%/kernel.c %D%/kernel.h \
    %D%/kge.h \
    %D%/matrix.c %D%/matrix.h \
    %D%/neural.c %D%/neural.h \
    %D%/product.c %D%/product.h \
    %D%/sampling.c \
    %D%/sparse.c

# The vector kernels are compiled once for each instruction set.
if X86_64
simd_sources = %D%/vector.h %D%/simd_compare.c %D%/simd_dense.c %D%/simd_embedding.c \
    %D%/simd_matrix.c %D%/simd_neural.c %D%/simd_sampling.c %D%/simd_sparse.c
noinst_LIBRARIES += %D%/libavx2.a %D%/libavx512.a
%C%_libavx2_a_SOURCES = $(simd_sources)
%C%_libavx2_a_CFLAGS = $(AM_CFLAGS) -mavx2 -mfma -mbmi2 $(VECTOR_CFLAGS)
%C%_libavx512_a_SOURCES = $(simd_sources)
%C%_libavx512_a_CFLAGS = $(%C%_libavx2_a_CFLAGS) -mavx512f -mavx512vl -mavx512bw -mavx512dq
if HAVE_AVX512BF16
noinst_LIBRARIES += %D%/libpaired.a
%C%_libpaired_a_SOURCES = %D%/paired.c
%C%_libpaired_a_CFLAGS = $(%C%_libavx512_a_CFLAGS) -mavx512bf16
endif
endif
