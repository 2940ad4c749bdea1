lib_libgraphshard_a_SOURCES += \
    %D%/comm.h %D%/collective.c %D%/job.c %D%/reduce.c %D%/traffic.c %D%/traffic.h %D%/transfer.c \
    %D%/exchange.c %D%/exchange.h \
    %D%/io.c %D%/io.h \
    %D%/shared.c %D%/shared.h

check_PROGRAMS += tests/support/messages
unit_tests += tests/unit/comm/comm
