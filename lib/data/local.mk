lib_libgraphshard_a_SOURCES += \
    %D%/clients.c %D%/clients.h \
    %D%/clients_read.c %D%/clients_read.h \
    %D%/clients_synth.c %D%/clients_synth.h \
    %D%/clients_write.c %D%/clients_write.h \
    %D%/graph.c %D%/graph.h \
    %D%/graph_connect.c \
    %D%/graph_open.c \
    %D%/graph_part.c %D%/graph_part.h \
    %D%/graph_read.c %D%/graph_read.h \
    %D%/graph_share.c %D%/graph_share.h \
    %D%/graph_synth.c %D%/graph_synth.h \
    %D%/graph_synth_links.c %D%/graph_synth_links.h \
    %D%/graph_write.c %D%/graph_write.h \
    %D%/layout.c %D%/layout.h \
    %D%/names.c %D%/names.h \
    %D%/part_coarsen.c %D%/part_coarsen.h \
    %D%/part_metis.c %D%/part_metis.h \
    %D%/part_problem.c %D%/part_problem.h \
    %D%/part_refine.c %D%/part_refine.h \
    %D%/part_report.c %D%/part_report.h \
    %D%/part_stream.c %D%/part_stream.h \
    %D%/partition.c %D%/partition.h \
    %D%/regroup.c %D%/regroup.h \
    %D%/sorter.c %D%/sorter.h \
    %D%/split.c %D%/split.h \
    %D%/spool.c %D%/spool.h \
    %D%/triples.c %D%/triples.h \
    %D%/triples_open.c \
    %D%/triples_part.c %D%/triples_part.h \
    %D%/triples_read.c %D%/triples_read.h \
    %D%/triples_split.c %D%/triples_split.h \
    %D%/triples_synth.c %D%/triples_synth.h \
    %D%/triples_write.c %D%/triples_write.h

bin_PROGRAMS += bin/gsynth bin/gpart
dist_man_MANS += man/gsynth.1 man/gpart.1
unit_tests += tests/unit/spill
