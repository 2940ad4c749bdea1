# Unit tests are cmocka programs, each built from the one file of its name. tests/run runs them.
AM_CPPFLAGS += $(CMOCKA_CFLAGS)
LDADD += $(CMOCKA_LIBS)
check_PROGRAMS += %D%/unit/base %D%/unit/kernel %D%/unit/comm %D%/unit/chain %D%/unit/network \
    %D%/unit/sample

%D%/faults.so: %D%/faults.c
	$(AM_V_CCLD)$(MKDIR_P) %D% && $(CC) -D_GNU_SOURCE -O2 -shared -fPIC -o $@ $< -ldl
CLEANFILES = %D%/faults.so

.PHONY: test-programs
test-programs: $(check_PROGRAMS) %D%/faults.so

# For the linters.
.PHONY: compile-flags
compile-flags:
	@echo -I$(abs_srcdir)/lib $(AM_CPPFLAGS) $(AM_CFLAGS)

# Everything but what a build in the source tree leaves here.
dist-hook:
	cd $(srcdir) && find %D% -type f \( -path '%D%/fixtures/*' -o -name run -o -name .shellcheckrc \
	    -o -name '*.ba[ts][sh]' -o -name '*.[ch]' -o -name '*.py' \) \
	    -exec cp -p --parents {} '$(abs_top_builddir)/$(distdir)' \;
