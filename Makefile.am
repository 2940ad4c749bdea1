AM_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir)/lib $(MPI_CFLAGS) $(BLAS_CFLAGS) $(ARCHIVE_CFLAGS) \
    $(YAJL_CFLAGS) $(YAML_CFLAGS) $(HDF5_CFLAGS) $(XXHASH_CFLAGS)
# -std=c11 alone would forbid fused multiply-adds.
AM_CFLAGS = -std=c11 -ffp-contract=fast -fno-math-errno $(OPENMP_CFLAGS) \
    -Wall -Wextra -Wshadow -Wconversion -Wstrict-prototypes -Wmissing-prototypes -Wvla
# With a static library and --as-needed, each tool loads only the libraries that it uses.
AM_LDFLAGS = -Wl,--as-needed
ARFLAGS = cr
LDADD = $(noinst_LIBRARIES) $(MPI_LIBS) $(BLAS_LIBS) $(METIS_LIBS) $(ARCHIVE_LIBS) $(YAJL_LIBS) \
    $(YAML_LIBS) $(HDF5_LIBS) $(XXHASH_LIBS) -lm

# Each folder's local.mk adds its files, and the tools and pages that it stands behind.
noinst_LIBRARIES = lib/libgraphshard.a
lib_libgraphshard_a_SOURCES =
bin_PROGRAMS =
bin_SCRIPTS =
script_folders =
check_PROGRAMS =
dist_man_MANS =
EXTRA_DIST = LICENSE README.md lib/README.md build-aux/bootstrap examples

include lib/submit/local.mk
include lib/report/local.mk
include lib/base/local.mk
include lib/kernel/local.mk
include lib/shard/local.mk
include lib/comm/local.mk
include lib/run/local.mk
include lib/nn/local.mk
include lib/data/local.mk
include lib/formats/local.mk
include lib/gnn/local.mk
include lib/kge/local.mk
include lib/fed/local.mk
include tests/local.mk
include build-aux/local.mk
