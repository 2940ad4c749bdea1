lib_libgraphshard_a_SOURCES += \
    %D%/assessment.c %D%/assessment.h \
    %D%/best.c \
    %D%/checkpoint.c %D%/checkpoint.h \
    %D%/divided.c %D%/divided.h \
    %D%/init.c \
    %D%/job.c %D%/job.h \
    %D%/log.c %D%/log.h \
    %D%/plateau.c %D%/plateau.h \
    %D%/run.c %D%/run.h \
    %D%/settings.c %D%/settings.h \
    %D%/state.c %D%/state.h

dist_man_MANS += man/graphshard-device.7 man/graphshard-run.7 man/graphshard-log.5
