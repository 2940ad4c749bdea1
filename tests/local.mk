# Unit tests are cmocka programs, each built from the one file of its name. tests/run runs them.
AM_CPPFLAGS += $(CMOCKA_CFLAGS)
LDADD += $(CMOCKA_LIBS)

.PHONY: test-programs
test-programs: $(check_PROGRAMS)

# For the linters.
.PHONY: compile-flags
compile-flags:
	@echo -I$(abs_srcdir)/lib $(AM_CPPFLAGS) $(AM_CFLAGS)
