lib_libgraphshard_a_SOURCES += \
    %D%/coarsen.c %D%/coarsen.h \
    %D%/graph.c %D%/graph.h \
    %D%/metis.c %D%/metis.h \
    %D%/partition.c %D%/partition.h \
    %D%/problem.c %D%/problem.h \
    %D%/refine.c %D%/refine.h \
    %D%/report.c %D%/report.h \
    %D%/triples.c %D%/triples.h

bin_PROGRAMS += bin/gpart
dist_man_MANS += man/gpart.1
