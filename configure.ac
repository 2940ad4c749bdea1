AC_INIT([graphshard], [0.1.0])
AC_CONFIG_SRCDIR([lib/shard/format.h])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([m4])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([foreign subdir-objects serial-tests tar-pax -Wall])
AM_SILENT_RULES([yes])

AC_CANONICAL_HOST
AC_PROG_CC
AM_PROG_AR
AC_PROG_RANLIB
AC_OPENMP
AC_CHECK_TOOL([OBJDUMP], [objdump], [false])
AC_SEARCH_LIBS([dlopen], [dl])
AC_SEARCH_LIBS([pthread_create], [pthread])

AC_ARG_VAR([MPICC], [Open MPI's compiler wrapper, which is asked for its flags])
GS_LIBRARY([MPI], [mpi], [ompi-c], [mpi], [#include <mpi.h>], [MPI_Init(0, 0)], [gs_find_mpi])
GS_USE([Open MPI], [libopenmpi-dev], [openmpi])
AC_SUBST([mpi_bindir])

GS_LIBRARY([BLAS], [openblas], [openblas], [openblas], [#include <cblas.h>], [openblas_get_parallel()])
GS_LOAD_AT_RUN_TIME([OPENBLAS_SONAME], [blas], [#include <cblas.h>], [openblas_get_parallel()])
GS_USE([OpenBLAS as a shared library], [libopenblas-dev], [openblas])

GS_LIBRARY([METIS], [metis], [metis], [metis], [#include <metis.h>], [METIS_SetDefaultOptions(0)])
GS_USE([METIS 5], [libmetis-dev], [metis])

GS_LIBRARY([ARCHIVE], [libarchive], [libarchive], [archive], [#include <archive.h>], [archive_read_new()])
GS_USE([libarchive], [libarchive-dev], [libarchive])

GS_LIBRARY([ZLIB], [zlib], [zlib], [z], [#include <zlib.h>], [zlibVersion()])
GS_USE([zlib], [zlib1g-dev], [zlib])

GS_LIBRARY([PCRE2], [pcre2], [libpcre2-8], [pcre2-8], [#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>], [pcre2_config(PCRE2_CONFIG_VERSION, 0)])
GS_USE([PCRE2], [libpcre2-dev], [pcre2])

GS_LIBRARY([UTF8PROC], [utf8proc], [libutf8proc], [utf8proc], [#include <utf8proc.h>], [utf8proc_version()])
GS_USE([utf8proc], [libutf8proc-dev], [libutf8proc])

GS_LIBRARY([YAJL], [yajl], [yajl], [yajl], [#include <yajl/yajl_tree.h>], [yajl_tree_parse("", 0, 0)])
GS_USE([yajl 2], [libyajl-dev], [yajl])

GS_LIBRARY([YAML], [yaml], [yaml-0.1], [yaml], [#include <yaml.h>], [yaml_get_version_string()])
GS_USE([libyaml], [libyaml-dev], [yaml])

GS_LIBRARY([XXHASH], [xxhash], [libxxhash], [xxhash], [#include <xxhash.h>
_Static_assert(XXH_VERSION_NUMBER >= 800, "XXH3 gave other values before 0.8");], [XXH3_64bits("", 0)])
GS_USE([xxHash 0.8], [libxxhash-dev], [xxhash])

GS_LIBRARY([SODIUM], [sodium], [libsodium], [sodium], [#include <sodium.h>], [sodium_init()])
GS_USE([libsodium], [libsodium-dev], [libsodium])

GS_LIBRARY([HDF5], [hdf5], [hdf5-serial hdf5], [hdf5], [#include <hdf5.h>], [H5open()])
have_hdf5=$gs_found
AS_IF([test $have_hdf5 = yes || test "${with_hdf5-no}" != no], [GS_USE([HDF5], [libhdf5-dev], [hdf5])])
AS_IF([test $have_hdf5 = yes], [AC_DEFINE([HAVE_HDF5], [1], [Define if gpack can read HDF5.])])

GS_LIBRARY([ONNX], [onnx], [libprotobuf-c], [protobuf-c], [#include <protobuf-c/protobuf-c.h>], [protobuf_c_version()])
GS_ONNX_GENERATOR
have_onnx=$gs_found
AM_CONDITIONAL([HAVE_ONNX], [test $have_onnx = yes])
AS_IF([test $have_onnx = yes || test "${with_onnx-no}" != no],
    [GS_USE([protobuf-c and onnx.proto], [libprotobuf-c-dev protobuf-c-compiler libonnx-dev], [protobuf-c onnx])])
AS_IF([test $have_onnx = yes], [AC_DEFINE([HAVE_ONNX], [1], [Define if fedround can read ONNX.])])

GS_LIBRARY([ONEDNN], [onednn], [], [dnnl], [#include <oneapi/dnnl/dnnl.h>], [dnnl_get_effective_cpu_isa()])
GS_LOAD_AT_RUN_TIME([ONEDNN_SONAME], [dnnl], [#include <oneapi/dnnl/dnnl.h>], [dnnl_get_effective_cpu_isa()])
AS_IF([test $gs_found = yes], [AC_DEFINE([HAVE_ONEDNN], [1], [Define if oneDNN can multiply in bfloat16.])])
AS_IF([test $gs_found = yes || test "${with_onednn-no}" != no], [GS_USE([oneDNN], [libdnnl-dev], [onednn])])

dnl The drivers are modules, so the tools link with none of these.
GS_LIBRARY([OPENCL], [opencl], [clblast], [clblast], [#define CL_TARGET_OPENCL_VERSION 120
#include <clblast_c.h>], [CLBlastClearCache() + clFinish(0)], [gs_find_opencl])
GS_OPTIONAL([OPENCL], [opencl], [OpenCL and CLBlast], [ocl-icd-opencl-dev libclblast-dev], [ocl-icd clblast])

GS_LIBRARY([CUDA], [cuda], [], [cuda], [#include <cublas_v2.h>
#include <cuda.h>
#include <nvrtc.h>], [cuInit(0) + nvrtcVersion(0, 0) + *cublasGetStatusString(0)], [gs_find_cuda])
GS_OPTIONAL([CUDA], [cuda], [the CUDA toolkit 11.5], [nvidia-cuda-dev], [cuda-libraries-dev])

GS_LIBRARY([CMOCKA], [cmocka], [cmocka], [cmocka], [#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <cmocka.h>], [(print_message("."), 0)])
AM_CONDITIONAL([HAVE_CMOCKA], [test $gs_found = yes])

AS_IF([test "$ac_cv_prog_c_openmp" = unsupported || test "$enable_openmp" = no],
    [gs_found=no gs_prefix=; GS_USE([OpenMP for $CC], [gcc], [gcc])])
GS_REPORT_MISSING

dnl Either width will do, but a header of one with a library of the other would corrupt memory.
AC_MSG_CHECKING([that metis.h and libmetis agree on the width of an index])
GS_WITH_FLAGS([$LIBRARY_CFLAGS], [$LIBRARY_LIBS], [AC_RUN_IFELSE([AC_LANG_PROGRAM([[#include <metis.h>]], [[
    idx_t options[2 * METIS_NOPTIONS] = { 0 };

    METIS_SetDefaultOptions(options);
    return options[METIS_NOPTIONS - 1] != -1 || options[METIS_NOPTIONS] != 0;]])],
    [AC_MSG_RESULT([yes])],
    [AC_MSG_ERROR([they do not, or the libraries cannot be loaded together; see config.log])],
    [AC_MSG_RESULT([assumed])])])

AS_IF([test $have_hdf5 = no && test "$with_hdf5" != no],
    [AC_MSG_WARN([no HDF5 (Debian: libhdf5-dev, conda-forge: hdf5), so gpack will not read that format])])
AS_IF([test $have_onnx = no && test "$with_onnx" != no],
    [AC_MSG_WARN([no protobuf-c or onnx.proto (Debian: libprotobuf-c-dev protobuf-c-compiler libonnx-dev, conda-forge: protobuf-c onnx), so fedround will not read ONNX])])

AC_ARG_VAR([VECTOR_CFLAGS], [more flags for the vector kernels])
AM_CONDITIONAL([AARCH64], [test "$host_cpu" = aarch64])
AM_CONDITIONAL([X86_64], [test "$host_cpu" = x86_64])
AC_CONFIG_FILES([Makefile])
AC_OUTPUT
