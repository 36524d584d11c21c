# rpmbuild -tb jobprof-VERSION.tar.gz

# Slurm loads only a plugin that was built for its own major release, such as 24.11.
%global slurm_number %(printf '#include <slurm/slurm.h>\\nSLURM_VERSION_NUMBER\\n' | gcc -E -P - 2>/dev/null | tail -n 1 | grep -x '0x[0-9a-fA-F]*' || echo 0)
%global slurm_release %(printf '%%d.%%02d' $((%{slurm_number} / 65536)) $((%{slurm_number} / 256 & 255)))

# The plugin's path is in sites' own files, so it is the same on every architecture.
%global _libdir %{_prefix}/lib
%global __provides_exclude_from ^%{_libdir}/jobprof/
%global __requires_exclude ^libjobprof-core

# The build hardens its programs itself. The MPI wrappers must be built as it says.
%undefine _hardened_build
%global _lto_cflags %{nil}

Name:           jobprof
Version:        0.1.0
Release:        1.slurm%{slurm_release}%{?dist}
Summary:        Profiler for MPI programs and batch jobs
License:        BSD-3-Clause
Source0:        jobprof-%{version}.tar.gz
ExclusiveArch:  x86_64 aarch64

BuildRequires:  gcc make pkgconf-pkg-config python3 systemd
BuildRequires:  glib2-devel jansson-devel libzstd-devel elfutils-libelf-devel
BuildRequires:  slurm-devel openmpi-devel mpich-devel
BuildRequires:  elfutils-devel binutils-devel libpfm-devel otf2-devel libcurl-devel
BuildRequires:  libmicrohttpd-devel sqlite-devel libpq-devel check-devel metis-devel
Requires(post): systemd
Recommends:     libunwind metis squashfs-tools

%description
jobprof shows where a job's time went: exact calls, bytes and times for any MPI
program, with no rebuild, and also if the job is killed. This package has the
jobprof command, the libraries that it preloads, and the uploader.

%package slurm
Summary:        Slurm plugin of jobprof
Requires:       jobprof%{?_isa} = %{version}-%{release}
Requires:       slurm >= %{slurm_release}
Requires:       slurm < %{slurm_release}.99

%description slurm
The SPANK plugin for login and compute nodes, which adds --profile-mpi to srun,
sbatch and salloc. It is built for Slurm %{slurm_release}.

%package server
Summary:        Site server of jobprof
Recommends:     metis
Requires(post): systemd

%description server
Keeps a site's job profiles in SQLite or PostgreSQL, and serves the API and the
dashboard.

%prep
%setup -q

%build
export CFLAGS="$(echo "${CFLAGS:-%{optflags}}" |
    sed -E 's/-fstack-protector[-a-z]*|-Wp,[^ ]*_FORTIFY_SOURCE[^ ]*//g')"
%global _configure ../configure
mkdir obj
cd obj
%configure --with-slurm=/usr --with-libcurl --with-libdw --with-libpfm --with-otf2 \
    --with-metis --with-server --with-postgresql
%make_build

%install
%make_install -C obj
examples=%{buildroot}%{_datadir}/doc/jobprof/examples
install -D -m 644 $examples/jobprof.conf %{buildroot}%{_sysconfdir}/jobprof.conf
install -D -m 644 $examples/plugstack.conf \
    %{buildroot}%{_sysconfdir}/slurm/plugstack.conf.d/jobprof.conf
rm -r %{buildroot}%{_datadir}/doc/jobprof

%check
%make_build -C obj check

%post
systemd-sysusers jobprof.conf || :
%{_libexecdir}/jobprof/jobprof-launcher take-over || :
systemd-tmpfiles --create jobprof.conf 2>/dev/null || :
%{?systemd_post:%systemd_post jobprof-upload.timer}

# Without the preload library, the loader would print an error for each process that a running job
# starts. rpm cannot leave a file behind, so the removal has to wait.
%preun
if [ "$1" = 0 ] && %{_libexecdir}/jobprof/jobprof-in-use >/dev/null; then
    echo "Running jobs still need jobprof. Remove it once" \
        "%{_libexecdir}/jobprof/jobprof-in-use lists nothing." >&2
    exit 1
fi
%{?systemd_preun:%systemd_preun jobprof-upload.timer}

%post server
systemd-sysusers jobprof-server.conf || :
systemd-tmpfiles --create jobprof-server.conf || :
%{?systemd_post:%systemd_post jobprof-server.service}

%preun server
%{?systemd_preun:%systemd_preun jobprof-server.service}
:

%postun server
%{?systemd_postun_with_restart:%systemd_postun_with_restart jobprof-server.service}
:

%files
%license LICENSE
%doc README.md docs
%config(noreplace) %{_sysconfdir}/jobprof.conf
%{_bindir}/jobprof
%{_bindir}/jobprof-mail
%{_sbindir}/jobprof-upload
%dir %{_libdir}/jobprof
%{_libdir}/jobprof/apptainer.sh
%{_libdir}/jobprof/backend-*.so
%{_libdir}/jobprof/libjobprof-containers.so
%{_libdir}/jobprof/libjobprof-core.so
%{_libdir}/jobprof/preload
%{_libdir}/jobprof/static
%{_libexecdir}/jobprof
%exclude %{_libexecdir}/jobprof/jobprof-finisher
%{_prefix}/lib/systemd/system/jobprof-upload.service
%{_prefix}/lib/systemd/system/jobprof-upload.timer
%{_prefix}/lib/sysusers.d/jobprof.conf
%{_prefix}/lib/tmpfiles.d/jobprof.conf
%{_datadir}/bash-completion/completions/jobprof
%{_datadir}/bash-completion/completions/jobprof-mail
%{_datadir}/bash-completion/completions/jobprof-upload
%{_mandir}/man1/jobprof.1*
%{_mandir}/man5/jobprof-formats.5*
%{_mandir}/man5/jobprof.conf.5*
%{_mandir}/man7/jobprof-counting.7*
%{_mandir}/man8/jobprof-*.8*

%files slurm
%dir %{_sysconfdir}/slurm/plugstack.conf.d
%config(noreplace) %{_sysconfdir}/slurm/plugstack.conf.d/jobprof.conf
%{_libdir}/jobprof/spank_jobprof.so
%{_libdir}/jobprof/user_hooks.so
%{_libexecdir}/jobprof/jobprof-finisher
%{_mandir}/man8/spank_jobprof.8*

%files server
%license LICENSE
%doc etc/jobprof-grafana.json etc/jobprof-nginx.conf
%{_bindir}/jobprof-server
%{_prefix}/lib/systemd/system/jobprof-server.service
%{_prefix}/lib/sysusers.d/jobprof-server.conf
%{_prefix}/lib/tmpfiles.d/jobprof-server.conf
%{_datadir}/bash-completion/completions/jobprof-server
%{_mandir}/man1/jobprof-server.1*
