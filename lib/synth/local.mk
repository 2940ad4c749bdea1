lib_libgraphshard_a_SOURCES += \
    %D%/clients.c %D%/clients.h \
    %D%/graph.c %D%/graph.h \
    %D%/links.c %D%/links.h \
    %D%/triples.c %D%/triples.h

bin_PROGRAMS += bin/gsynth
dist_man_MANS += man/gsynth.1
