lib_libgraphshard_a_SOURCES += \
    %D%/accountant.c %D%/accountant.h \
    %D%/audit.c %D%/audit.h \
    %D%/batch.c %D%/batch.h \
    %D%/client.c \
    %D%/cohort.c \
    %D%/eval.c %D%/eval.h \
    %D%/evaluate.c %D%/evaluate.h \
    %D%/federation.h \
    %D%/journal.c \
    %D%/local.c %D%/local.h \
    %D%/model.c %D%/model.h \
    %D%/personal.c %D%/personal.h \
    %D%/predictions.c %D%/predictions.h \
    %D%/privacy.c %D%/privacy.h \
    %D%/quantize.c %D%/quantize.h \
    %D%/round.c \
    %D%/settings.c %D%/settings.h \
    %D%/setup.c \
    %D%/sum.c %D%/sum.h \
    %D%/train.c %D%/train.h

# What only federated learning needs of the folders above.
lib_libgraphshard_a_SOURCES += \
    lib/kernel/neural.c lib/kernel/neural.h \
    lib/run/snapshot.c lib/run/snapshot.h \
    lib/data/clients.c lib/data/clients.h \
    lib/data/clients_read.c lib/data/clients_read.h \
    lib/data/clients_synth.c lib/data/clients_synth.h \
    lib/data/clients_write.c lib/data/clients_write.h \
    lib/data/spool.c lib/data/spool.h \
    lib/formats/central.c lib/formats/central.h \
    lib/formats/central_deal.c \
    lib/formats/clients_pack.c lib/formats/clients_pack.h \
    lib/formats/encode.c lib/formats/encode.h \
    lib/formats/flute_config.c lib/formats/flute_config.h \
    lib/formats/flute_keys.c lib/formats/flute_keys.h \
    lib/formats/idx.c lib/formats/idx.h \
    lib/formats/pile.c lib/formats/pile.h \
    lib/formats/pile_hdf5.c \
    lib/formats/pile_json.c \
    lib/formats/tokens.c lib/formats/tokens.h \
    lib/formats/yaml.c lib/formats/yaml.h
if X86_64
simd_sources += lib/kernel/simd_neural.c
endif

AM_CPPFLAGS += $(YAML_CFLAGS) $(HDF5_CFLAGS)
LDADD += $(YAML_LIBS) $(HDF5_LIBS)

bin_PROGRAMS += bin/fedround
check_PROGRAMS += tests/set_weights tests/unit/fed tests/unit/layers tests/unit/neural
dist_man_MANS += man/fedround.1 man/graphshard-flute.7
