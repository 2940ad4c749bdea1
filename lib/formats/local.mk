lib_libgraphshard_a_SOURCES += \
    %D%/draft.c %D%/draft.h \
    %D%/draft_edges.c \
    %D%/draft_nodes.c \
    %D%/draft_sets.c \
    %D%/draft_targets.c %D%/draft_targets.h \
    %D%/field.c %D%/field.h \
    %D%/graph_pack.c %D%/graph_pack.h \
    %D%/gzip_check.c %D%/gzip_check.h \
    %D%/heading.c %D%/heading.h \
    %D%/ids.c %D%/ids.h \
    %D%/lines.c %D%/lines.h \
    %D%/name_list.c %D%/name_list.h \
    %D%/npy.c %D%/npy.h \
    %D%/npy_write.c %D%/npy_write.h \
    %D%/npz.c \
    %D%/ogb.c \
    %D%/rows.c %D%/rows.h \
    %D%/source.c %D%/source.h \
    %D%/stream.c %D%/stream.h \
    %D%/table.c %D%/table.h \
    %D%/table_detect.c %D%/table_detect.h \
    %D%/triples_export.c %D%/triples_export.h \
    %D%/triples_pack.c %D%/triples_pack.h \
    %D%/triples_table.c %D%/triples_table.h

bin_PROGRAMS += bin/gpack
dist_man_MANS += man/gpack.1
check_PROGRAMS += tests/unit/field
