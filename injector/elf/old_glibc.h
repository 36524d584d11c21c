/* Every file of the injector begins with this, so that its libraries load in a container with glibc
 * 2.17. Later releases have moved these functions into libc, or renamed them, under new versions.
 * The old versions do the same for us. */
#ifndef JOBPROF_INJECTOR_ELF_OLD_GLIBC_H
#define JOBPROF_INJECTOR_ELF_OLD_GLIBC_H

#ifdef __x86_64__
#define FIRST_GLIBC "2.2.5"
#define C99_GLIBC "2.7"
#else
#define FIRST_GLIBC "2.17"
#define C99_GLIBC "2.17"
#endif

#define BIND_TO(name, old_name, version) ".symver " #name ", " #old_name "@GLIBC_" version "\n"

/* For one that has moved. A version names its library too, and an old loader gives up if that one
 * lacks it. injector/Local.am reads these rows, and lets the linker pass them. */
#define UNVERSIONED(name) ".symver " #name ", " #name "@\n"

/* clang-format off */
__asm__(UNVERSIONED(dlerror)
        UNVERSIONED(dlopen)
        UNVERSIONED(dlsym)
        UNVERSIONED(pthread_getcpuclockid)
        UNVERSIONED(pthread_getspecific)
        UNVERSIONED(pthread_key_create)
        UNVERSIONED(pthread_mutex_trylock)
        UNVERSIONED(pthread_once)
        UNVERSIONED(pthread_setspecific)
        BIND_TO(glob, glob, FIRST_GLIBC)
        BIND_TO(__isoc23_sscanf, __isoc99_sscanf, C99_GLIBC)
        BIND_TO(__isoc23_strtol, strtol, FIRST_GLIBC)
        BIND_TO(__isoc23_strtoll, strtoll, FIRST_GLIBC)
        BIND_TO(__isoc23_strtoul, strtoul, FIRST_GLIBC)
        BIND_TO(__isoc23_strtoull, strtoull, FIRST_GLIBC));
/* clang-format on */

#endif
