lib_libgraphshard_a_SOURCES += \
    %D%/adam.c %D%/adam.h \
    %D%/loss.c %D%/loss.h \
    %D%/params.c %D%/params.h
