AC_INIT([graphshard], [0.1.0])
AC_CONFIG_SRCDIR([lib/shard/format.h])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([foreign subdir-objects -Wall])
AM_SILENT_RULES([yes])

AC_CANONICAL_HOST
AC_PROG_CC
AM_PROG_AR
AC_PROG_RANLIB
AC_OPENMP
PKG_PROG_PKG_CONFIG

dnl GS_NEED(VARIABLE, MODULE, DEBIAN-PACKAGE): collect what is missing, to report it all at once.
missing=
AC_DEFUN([GS_NEED], [PKG_CHECK_MODULES([$1], [$2], [], [missing="$missing $3"])])
GS_NEED([MPI], [ompi-c], [libopenmpi-dev])
GS_NEED([BLAS], [openblas], [libopenblas-dev])
GS_NEED([ARCHIVE], [libarchive], [libarchive-dev])
GS_NEED([YAJL], [yajl], [libyajl-dev])
GS_NEED([YAML], [yaml-0.1], [libyaml-dev])
PKG_CHECK_MODULES([HDF5], [hdf5-serial], [], [GS_NEED([HDF5], [hdf5], [libhdf5-dev])])
GS_NEED([XXHASH], [libxxhash >= 0.8], [libxxhash-dev])
AC_CHECK_HEADER([metis.h],
    [AC_CHECK_LIB([metis], [METIS_PartGraphKway], [AC_SUBST([METIS_LIBS], [-lmetis])],
        [missing="$missing libmetis-dev"], [-lm])],
    [missing="$missing libmetis-dev"])
AS_IF([test "$ac_cv_prog_c_openmp" = unsupported], [AC_MSG_ERROR([$CC has no OpenMP])])
AS_IF([test -n "$missing"], [AC_MSG_ERROR([missing libraries, by their Debian names:$missing])])

PKG_CHECK_MODULES([CMOCKA], [cmocka], [], [AC_MSG_NOTICE([the unit tests need cmocka])])

AC_ARG_VAR([VECTOR_CFLAGS], [more flags for the AVX2 and AVX-512 kernels])
AM_CONDITIONAL([X86_64], [test "$host_cpu" = x86_64])
AC_CONFIG_FILES([Makefile])
AC_OUTPUT
