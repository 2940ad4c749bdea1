# Unit tests are cmocka programs, each built from the one file of its name. tests/run runs them.
AM_CPPFLAGS += $(CMOCKA_CFLAGS)
LDADD += $(CMOCKA_LIBS)
unit_tests += %D%/unit/base %D%/unit/kernel %D%/unit/matrix %D%/unit/comm \
    %D%/unit/chain %D%/unit/network %D%/unit/sample
if HAVE_CMOCKA
check_PROGRAMS += $(unit_tests)
endif

# `make check` is brief, and needs no package that the build does not.
TESTS = %D%/pipelines
if HAVE_CMOCKA
TESTS += $(unit_tests)
endif
TESTS_ENVIRONMENT = . $(srcdir)/%D%/environment.sh; PATH="$(abs_builddir)/bin:$$PATH"

installcheck-local:
	PATH="$(DESTDIR)$(pkglibexecdir):$$PATH" $(srcdir)/%D%/pipelines

%D%/faults.so: %D%/faults.c
	$(AM_V_CCLD)$(MKDIR_P) %D% && $(CC) -D_GNU_SOURCE -O2 -shared -fPIC -o $@ $< -ldl
CLEANFILES = %D%/faults.so

.PHONY: test-programs
test-programs: $(check_PROGRAMS) %D%/faults.so

# Fuzz targets, for a build with clang's sanitizers. They link the tools' main functions.
fuzzers = %D%/fuzz/shard %D%/fuzz/table %D%/fuzz/npy %D%/fuzz/formats %D%/fuzz/config
CLEANFILES += $(fuzzers) %D%/fuzz/*.o

%D%/fuzz/tools.o: $(bin_PROGRAMS)
	$(AM_V_CCLD)$(MKDIR_P) %D%/fuzz && for tool in $(bin_PROGRAMS); do \
	    objcopy --redefine-sym main=$${tool#bin/}_main $$tool.o %D%/fuzz/$${tool#bin/}-main.o || exit; \
	done && ld -r -o $@ %D%/fuzz/*-main.o

$(fuzzers): %D%/fuzz/tools.o %D%/fuzz/fuzz.h $(srcdir)/%D%/fuzz/*.c
	$(AM_V_CCLD)$(COMPILE) -fsanitize=fuzzer -o $@ $(srcdir)/$@.c %D%/fuzz/tools.o $(LDADD)

.PHONY: fuzzers
fuzzers: $(fuzzers)

# BENCH can hold options and workloads for tests/bench/run.
.PHONY: bench
bench: all
	BUILD='$(abs_builddir)' $(srcdir)/%D%/bench/run $(BENCH)

# For the linters.
.PHONY: compile-flags
compile-flags:
	@echo -I$(abs_srcdir)/lib $(AM_CPPFLAGS) $(AM_CFLAGS)

# Everything but what a build in the source tree leaves here.
EXTRA_DIST += %D%/run %D%/bench/run %D%/fuzz/run %D%/pipelines %D%/distribution
dist-hook:
	for file in `cd $(srcdir) && find %D% -type f \( -path '%D%/fixtures/*' -o -name .shellcheckrc \
	    -o -name '*.bats' -o -name '*sh' -o -name '*.[ch]' -o -name '*.py' \)`; do \
	    $(MKDIR_P) $(distdir)/$${file%/*} && cp -pf $(srcdir)/$$file $(distdir)/$$file || exit; \
	done
