lib_libgraphshard_a_SOURCES += \
    %D%/clients/bert.c %D%/clients/bert.h \
    %D%/clients/central.c %D%/clients/central.h \
    %D%/clients/encode.c %D%/clients/encode.h \
    %D%/clients/flute_config.c %D%/clients/flute_config.h \
    %D%/clients/flute_keys.c %D%/clients/flute_keys.h \
    %D%/clients/formats.c %D%/clients/formats.h \
    %D%/clients/inputs.c %D%/clients/inputs.h \
    %D%/clients/pack.c %D%/clients/pack.h \
    %D%/clients/repeats.c %D%/clients/repeats.h \
    %D%/clients/staging.c %D%/clients/staging.h \
    %D%/clients/tokens.c %D%/clients/tokens.h \
    %D%/clients/wordpiece.c %D%/clients/wordpiece.h \
    %D%/clients/formats/array.c \
    %D%/clients/formats/hdf5.c \
    %D%/clients/formats/hdf5_read.c %D%/clients/formats/hdf5_read.h \
    %D%/clients/formats/json.c \
    %D%/clients/formats/table.c \
    %D%/columns/column.c %D%/columns/column.h \
    %D%/columns/features.c %D%/columns/features.h \
    %D%/columns/options.h \
    %D%/columns/roles.c %D%/columns/roles.h \
    %D%/columns/schema_file.c %D%/columns/schema_file.h \
    %D%/columns/targets.c %D%/columns/targets.h \
    %D%/graph/assignment.c %D%/graph/assignment.h \
    %D%/graph/builder.c %D%/graph/builder.h \
    %D%/graph/edge_checks.c %D%/graph/edge_checks.h \
    %D%/graph/feature_rows.c %D%/graph/feature_rows.h \
    %D%/graph/finish.c \
    %D%/graph/finish_features.c \
    %D%/graph/finish_split.c \
    %D%/graph/formats.c %D%/graph/formats.h \
    %D%/graph/labels.c %D%/graph/labels.h \
    %D%/graph/matrix.c %D%/graph/matrix.h \
    %D%/graph/pack.c %D%/graph/pack.h \
    %D%/graph/read.c %D%/graph/read.h \
    %D%/graph/read_edges.c \
    %D%/graph/read_nodes.c \
    %D%/graph/read_sets.c \
    %D%/graph/formats/adjacency_list.c \
    %D%/graph/formats/dgl_csv.c \
    %D%/graph/formats/dgl_file.c %D%/graph/formats/dgl_file.h \
    %D%/graph/formats/distdgl.c \
    %D%/graph/formats/distdgl_data.c %D%/graph/formats/distdgl_data.h \
    %D%/graph/formats/graphsaint.c \
    %D%/graph/formats/linqs.c \
    %D%/graph/formats/matrix_market.c \
    %D%/graph/formats/metis.c \
    %D%/graph/formats/npz.c \
    %D%/graph/formats/npz_members.c %D%/graph/formats/npz_members.h \
    %D%/graph/formats/npz_typed.c \
    %D%/graph/formats/ogb.c %D%/graph/formats/ogb.h \
    %D%/graph/formats/ogb_typed.c \
    %D%/graph/formats/scipy.c \
    %D%/graph/formats/tu.c \
    %D%/graph/typed/declare.c \
    %D%/graph/typed/edges.c %D%/graph/typed/edges.h \
    %D%/graph/typed/finish.c \
    %D%/graph/typed/loose.c \
    %D%/graph/typed/options.c \
    %D%/graph/typed/typed.h \
    %D%/triples/check.c %D%/triples/check.h \
    %D%/triples/pack.c %D%/triples/pack.h \
    %D%/triples/reader.c %D%/triples/reader.h \
    %D%/triples/formats/array.c \
    %D%/triples/formats/json.c \
    %D%/triples/formats/ntriples.c \
    %D%/triples/formats/partitions.c %D%/triples/formats/partitions.h \
    %D%/triples/formats/table.c

bin_PROGRAMS += bin/gpack
dist_man_MANS += man/gpack.1 man/gpack-clients.1 man/gpack-graph.1 man/gpack-model.1 \
    man/gpack-triples.1
