lib_libgraphshard_a_SOURCES += \
    %D%/comm.c %D%/comm.h \
    %D%/exchange.c %D%/exchange.h \
    %D%/io.c %D%/io.h
