# Libraries that are only ever loaded by path are built as programs with -shared.
moduledir = $(pkglibdir)

AM_CPPFLAGS = -I$(top_srcdir) -D_GNU_SOURCE -include config.h \
	-DBINDIR='"$(bindir)"' -DPKGLIBDIR='"$(pkglibdir)"' \
	-DPKGLIBEXECDIR='"$(pkglibexecdir)"' -DSYSCONFDIR='"$(sysconfdir)"' -DDOCDIR='"$(docdir)"'
BASE_CFLAGS = -std=c11 -fPIC $(WARNING_CFLAGS)
HARDENING_CFLAGS = -fstack-protector-strong -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2
hardening_ldflags = -Wl,-z,relro,-z,now
AM_CFLAGS = $(BASE_CFLAGS) $(HARDENING_CFLAGS) \
	$(GLIB_CFLAGS) $(JANSSON_CFLAGS) $(ZSTD_CFLAGS) $(LIBELF_CFLAGS) $(OTF2_CFLAGS) $(METIS_CFLAGS)
AM_LDFLAGS = -pie $(hardening_ldflags)

# libroot.a is all that the plugin and the launcher link, and spank/Local.am holds it to a limit.
# libbase.a adds what else uses libc alone, and libstages.a has the rest. Neither runs as root.
noinst_LIBRARIES = libroot.a libbase.a libstages.a
libroot_a_SOURCES =
libbase_a_SOURCES = $(libroot_a_SOURCES)
libstages_a_SOURCES =
LDADD = libstages.a libbase.a $(GLIB_LIBS) $(JANSSON_LIBS) $(ZSTD_LIBS) $(LIBELF_LIBS) -lm -ldl

bin_PROGRAMS =
module_PROGRAMS =
pkglibexec_PROGRAMS =
noinst_PROGRAMS =
BUILT_SOURCES =
CLEANFILES =

dist_man_MANS =
EXTRA_DIST = $(wildcard $(srcdir)/*.md) LICENSE .clang-format .clang-tidy .gitignore setup.cfg \
	bench docs examples scripts

# Reports name the manual by this path, which is also where the packages put it.
schemadir = $(docdir)/docs
userguidedir = $(schemadir)/user
adminguidedir = $(schemadir)/admin
internalsdir = $(schemadir)/internals
schema_DATA = $(wildcard $(srcdir)/docs/*.json)
userguide_DATA = $(wildcard $(srcdir)/docs/user/*.md)
adminguide_DATA = $(wildcard $(srcdir)/docs/admin/*.md)
internals_DATA = $(wildcard $(srcdir)/docs/internals/*.md)

include common/Local.am
include formats/Local.am
include trace/Local.am
include aggregator/Local.am
include reports/Local.am
include web/Local.am
include mail/Local.am
include server/Local.am
include etc/Local.am
include packaging/Local.am

if HAVE_NODE
dist_man_MANS += man/jobprof.1 man/jobprof.conf.5 man/jobprof-helpers.8
dist_man_MANS += man/jobprof-formats.5 man/jobprof-counting.7
include injector/Local.am
include injector/static/Local.am
include collectors/Local.am
include reports/diff/Local.am
include exports/Local.am
include runner/Local.am
include spank/Local.am
include check/Local.am
include collectors/events/Local.am
include uploader/Local.am
include collectors/symbols/Local.am
include collectors/samples/Local.am
include collectors/scripts/Local.am
include cli/Local.am
include tests/Local.am
endif
