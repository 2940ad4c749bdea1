lib_libgraphshard_a_SOURCES += \
    %D%/bits.c %D%/bits.h \
    %D%/cell.c %D%/cell.h \
    %D%/cli.c %D%/cli.h \
    %D%/clock.c \
    %D%/dict.c %D%/dict.h \
    %D%/error.c %D%/error.h \
    %D%/idmap.c %D%/idmap.h \
    %D%/json.c %D%/json.h \
    %D%/json_tree.c %D%/json_tree.h \
    %D%/memory.c %D%/memory.h \
    %D%/memory_limit.c %D%/memory_limit.h \
    %D%/message.c %D%/message.h \
    %D%/noise.c %D%/noise.h \
    %D%/options.c %D%/options.h \
    %D%/paths.c %D%/paths.h \
    %D%/random.c %D%/random.h \
    %D%/sort.c %D%/sort.h \
    %D%/stop.c %D%/stop.h \
    %D%/text.c %D%/text.h \
    %D%/threads.c %D%/threads.h

unit_tests += tests/unit/base/base
