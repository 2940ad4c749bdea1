submitdir = $(pkgdatadir)/submit
dist_submit_DATA = %D%/check.bash %D%/plan.bash %D%/stages.bash %D%/status.bash %D%/sweep.bash \
    %D%/words.bash
jobsdir = $(pkgdatadir)/jobs
dist_jobs_DATA = jobs/prepare.sbatch jobs/train.sbatch jobs/evaluate.sbatch jobs/sweep.sbatch \
    jobs/site.example

bin_SCRIPTS = bin/gsubmit
dist_man_MANS += man/gsubmit.1
EXTRA_DIST += bin/gsubmit.in
MOSTLYCLEANFILES = bin/gsubmit share/graphshard/jobs share/graphshard/submit

# The links give the build tree the layout of a prefix, so that the script runs from either.
bin/gsubmit: bin/gsubmit.in Makefile
	$(AM_V_GEN)$(MKDIR_P) bin share/graphshard && \
	ln -sfn "$(abs_srcdir)/jobs" share/graphshard/jobs && \
	ln -sfn "$(abs_srcdir)/%D%" share/graphshard/submit && \
	sed -e 's|[@]pkgdatadir@|$(pkgdatadir)|' -e 's|[@]PACKAGE_NAME@|$(PACKAGE_NAME)|' \
	    -e 's|[@]PACKAGE_VERSION@|$(PACKAGE_VERSION)|' $(srcdir)/bin/gsubmit.in >$@.new && \
	chmod +x $@.new && mv $@.new $@
