# Unit tests are cmocka programs, each built from the one file of its name. Each folder of lib/
# lists its own, and tests/run runs them.
AM_CPPFLAGS += -I$(srcdir)/%D% $(CMOCKA_CFLAGS)
LDADD += $(CMOCKA_LIBS)
if HAVE_CMOCKA
check_PROGRAMS += $(unit_tests)
endif

# `make check` is brief, and needs no package that the build does not.
TESTS = %D%/install/pipelines
if HAVE_CMOCKA
TESTS += $(unit_tests)
endif
TESTS_ENVIRONMENT = . $(srcdir)/%D%/support/environment.sh; PATH="$(abs_builddir)/bin:$$PATH"

# The accuracy tests that take too long for every change. They need the data sets in $GRAPHSHARD_DATA.
.PHONY: check-slow
check-slow: all
	BUILD='$(abs_builddir)' $(srcdir)/%D%/run $(srcdir)/%D%/slow/*.bats

installcheck-local:
	PATH="$(DESTDIR)$(pkglibexecdir):$$PATH" $(srcdir)/%D%/install/pipelines

%D%/support/faults.so: %D%/support/faults.c
	$(AM_V_CCLD)$(MKDIR_P) %D%/support && $(CC) -D_GNU_SOURCE -O2 -shared -fPIC -o $@ $< -ldl
CLEANFILES = %D%/support/faults.so

.PHONY: test-programs
test-programs: $(check_PROGRAMS) %D%/support/faults.so

# The kernels' unit tests, made in the folder $(EMULATED) with AVX-512 emulated. Objects that come
# before the libraries take the place of their members.
.PHONY: emulated-tests
emulated-tests:
	for source in $(srcdir)/lib/kernel/kernel.c $(srcdir)/lib/kernel/simd_*.c; do \
	    $(COMPILE) -O0 -g0 -w -Wno-psabi -I$(srcdir)/%D%/support/emulated -D__AVX512F__ -include string.h \
	        -D'__builtin_cpu_supports(name)=1' \
	        -c -o "$(EMULATED)/$${source##*/}.o" $$source || exit; \
	done
	for test in kernel embedding matrix neural; do \
	    $(CC) $(AM_CFLAGS) $(CFLAGS) $(AM_LDFLAGS) $(LDFLAGS) -o "$(EMULATED)/$$test" \
	        %D%/unit/kernel/$$test.o "$(EMULATED)"/*.o $(LDADD) || exit; \
	done

# The same tests for 64-bit Arm, with stand-ins for the libraries that a cross compiler lacks.
ARM_CC = aarch64-linux-gnu-gcc -O1 -D_GNU_SOURCE -I. -I$(srcdir)/lib -I$(srcdir)/%D% \
    -I$(srcdir)/%D%/support/arm $(AM_CFLAGS) -Werror -ffunction-sections -Wl,--gc-sections
.PHONY: arm-tests
arm-tests:
	for source in $(srcdir)/lib/kernel/*.c $(srcdir)/lib/base/memory*.c \
	        $(srcdir)/lib/base/error.c $(srcdir)/lib/base/random.c $(srcdir)/lib/base/text.c; do \
	    case $$source in */gemm.c) continue ;; esac; \
	    $(ARM_CC) -c -o "$(EMULATED)/$${source##*/}.o" $$source || exit; \
	done
	for test in $(srcdir)/%D%/unit/kernel/*.c; do \
	    $(ARM_CC) -O1 -w -static -o "$(EMULATED)/$$(basename $$test .c).test" $$test \
	        $(srcdir)/%D%/support/arm/gemm.c "$(EMULATED)"/*.o -lm || exit; \
	done

# Fuzz targets, for a build with clang's sanitizers. They link the tools' main functions.
fuzzers = %D%/fuzz/shard %D%/fuzz/table %D%/fuzz/npy %D%/fuzz/formats %D%/fuzz/config \
    %D%/fuzz/onnx
CLEANFILES += $(fuzzers) %D%/fuzz/*.o

%D%/fuzz/tools.o: $(bin_PROGRAMS)
	$(AM_V_CCLD)$(MKDIR_P) %D%/fuzz && for tool in $(bin_PROGRAMS); do \
	    objcopy --redefine-sym main=$${tool#bin/}_main $$tool.o %D%/fuzz/$${tool#bin/}-main.o || exit; \
	done && ld -r -o $@ %D%/fuzz/*-main.o

$(fuzzers): %D%/fuzz/tools.o %D%/fuzz/fuzz.h $(srcdir)/%D%/fuzz/*.c
	$(AM_V_CCLD)$(COMPILE) -fsanitize=fuzzer -o $@ $(srcdir)/$@.c %D%/fuzz/tools.o $(LDADD)

.PHONY: fuzzers
fuzzers: $(fuzzers)

# The device suites, on the driver that DEVICE names. By default that is cuda if it finds a card,
# and otherwise opencl.
.PHONY: check-device
check-device: all
	BUILD='$(abs_builddir)' $(srcdir)/%D%/run $(srcdir)/%D%/device $(srcdir)/%D%/slow/kernels.bats

# BENCH can hold options and workloads for tests/bench/run.
.PHONY: bench
bench: all
	BUILD='$(abs_builddir)' $(srcdir)/%D%/bench/run $(BENCH)

# It needs only a python3 with PyTorch and NumPy.
.PHONY: bench-device
bench-device: all
	BUILD='$(abs_builddir)' python3 -B $(srcdir)/%D%/bench/device.py $(BENCH)

# For the linters.
.PHONY: compile-flags
compile-flags:
	@echo -I$(abs_srcdir)/lib -I$(abs_srcdir)/%D% $(AM_CPPFLAGS) $(OPENCL_CFLAGS) $(CUDA_CFLAGS) $(AM_CFLAGS)

# Everything but what a build in the source tree leaves here: sources, fixtures and scripts.
dist-hook:
	for file in `cd $(srcdir) && find %D% -type f ! -name '*~' \( -path '%D%/fixtures/*' \
	    -o -name .shellcheckrc -o -name '*.bats' -o -name '*sh' -o -name '*.[ch]' -o -name '*.py' \
	    -o -exec awk '{ exit !/^#!/ }' {} ';' -size +0 \) -print`; do \
	    $(MKDIR_P) $(distdir)/$${file%/*} && cp -pf $(srcdir)/$$file $(distdir)/$$file || exit; \
	done
