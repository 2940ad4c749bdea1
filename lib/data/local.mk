lib_libgraphshard_a_SOURCES += \
    %D%/graph.c %D%/graph.h \
    %D%/graph_read.c %D%/graph_read.h \
    %D%/graph_write.c %D%/graph_write.h \
    %D%/layout.c %D%/layout.h \
    %D%/names.c %D%/names.h \
    %D%/split.c %D%/split.h
