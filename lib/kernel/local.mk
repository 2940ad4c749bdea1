lib_libgraphshard_a_SOURCES += \
    %D%/bf16.h %D%/install.h %D%/operands.h \
    %D%/gemm.c %D%/gemm.h \
    %D%/kernel.c %D%/kernel.h \
    %D%/multiply.c %D%/multiply.h \
    %D%/onednn.c %D%/onednn.h \
    %D%/distance.c \
    %D%/elementwise.c \
    %D%/functions.c %D%/functions.h \
    %D%/norm.c \
    %D%/product.c \
    %D%/recurrent.c \
    %D%/reduce.c \
    %D%/sampling.c \
    %D%/sparse.c \
    %D%/table.c \
    %D%/update.c \
    %D%/winograd.c %D%/winograd.h \
    %D%/zero_skipping.c

# The vector kernels are compiled once for each instruction set.
simd_sources = %D%/vector.h %D%/vector_avx.h %D%/vector_neon.h \
    %D%/simd_blocked.c \
    %D%/simd_distance.c \
    %D%/simd_elementwise.c \
    %D%/simd_functions.c \
    %D%/simd_norm.c \
    %D%/simd_product.c \
    %D%/simd_recurrent.c \
    %D%/simd_reduce.c \
    %D%/simd_sampling.c \
    %D%/simd_sparse.c \
    %D%/simd_update.c \
    %D%/simd_winograd.c \
    %D%/simd_zero_skipping.c
if AARCH64
noinst_LIBRARIES += %D%/libneon.a
%C%_libneon_a_SOURCES = $(simd_sources)
%C%_libneon_a_CFLAGS = $(AM_CFLAGS) $(VECTOR_CFLAGS)
endif
if X86_64
noinst_LIBRARIES += %D%/libavx2.a %D%/libavx512.a
%C%_libavx2_a_SOURCES = $(simd_sources)
%C%_libavx2_a_CFLAGS = $(AM_CFLAGS) -mavx2 -mfma -mbmi2 $(VECTOR_CFLAGS)
%C%_libavx512_a_SOURCES = $(simd_sources)
%C%_libavx512_a_CFLAGS = $(%C%_libavx2_a_CFLAGS) -mavx512f -mavx512vl -mavx512bw -mavx512dq
endif

unit_tests += tests/unit/kernel/kernel tests/unit/kernel/embedding tests/unit/kernel/matrix \
    tests/unit/kernel/neural
