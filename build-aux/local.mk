# What is installed besides programs and pages, and what --program-prefix asks of all of them.

# A script bin/NAME.in is listed in bin_SCRIPTS. It starts as bin/gsubmit.in does, and so finds its
# own files under $share and the tools by their plain names. The folders of those files are listed
# in script_folders: links to them give the build tree the layout of a prefix.
substitute = sed -e 's|[@]PACKAGE_NAME@|$(PACKAGE_NAME)|g' -e 's|[@]PACKAGE_VERSION@|$(VERSION)|g' \
    -e 's|[@]pkgdatadir@|$(pkgdatadir)|g' -e 's|[@]pkglibexecdir@|$(pkglibexecdir)|g'
script_sources = $(bin_SCRIPTS:=.in)
EXTRA_DIST += $(script_sources)
MOSTLYCLEANFILES = $(bin_SCRIPTS) share/$(PACKAGE)/* libexec/$(PACKAGE)

$(bin_SCRIPTS): $(script_sources) Makefile
	$(AM_V_GEN)$(MKDIR_P) bin && $(substitute) $(srcdir)/$@.in >$@.new && \
	chmod +x $@.new && mv $@.new $@

all-local:
	@$(MKDIR_P) share/$(PACKAGE) libexec && \
	{ test -e libexec/$(PACKAGE) || ln -sfn ../bin libexec/$(PACKAGE); } && \
	for folder in $(script_folders); do \
	    test share/$(PACKAGE)/$${folder##*/} -ef $(srcdir)/$$folder || \
	    ln -sfn "$(abs_srcdir)/$$folder" share/$(PACKAGE)/$${folder##*/} || exit; \
	done

# Loops over the tools, with $tool the plain name and $name the installed one.
for_each_tool = for tool in $(bin_PROGRAMS) $(bin_SCRIPTS); do tool=`basename $$tool`; \
    name=`echo $$tool | sed '$(transform)'`;

# Under whatever names the tools are installed, $(pkglibexecdir) has them under their plain ones.
install-exec-hook:
	$(MKDIR_P) "$(DESTDIR)$(pkglibexecdir)"
	$(for_each_tool) \
	    ln -sfr "$(DESTDIR)$(bindir)/$$name" "$(DESTDIR)$(pkglibexecdir)/$$tool" || exit; \
	done

install-data-hook:
	sed -i 's|{GRAPHSHARD_TOOLS-}|{GRAPHSHARD_TOOLS-"$(pkglibexecdir)"}|' "$(DESTDIR)$(jobsdir)"/*.sbatch

uninstall-hook:
	$(for_each_tool) rm -f "$(DESTDIR)$(pkglibexecdir)/$$tool"; done
