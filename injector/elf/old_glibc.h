/* Every file of the injector begins with this, so that its libraries load in a container with glibc
 * 2.17. Later releases have moved these functions into libc, or renamed them, under new versions.
 * They still have the old ones, which do the same for us. */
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
#define BIND_OLD(name) BIND_TO(name, name, FIRST_GLIBC)

/* clang-format off */
__asm__(BIND_OLD(dlerror)
        BIND_OLD(dlopen)
        BIND_OLD(dlsym)
        BIND_OLD(glob)
        BIND_OLD(pthread_getcpuclockid)
        BIND_OLD(pthread_getspecific)
        BIND_OLD(pthread_key_create)
        BIND_OLD(pthread_mutex_trylock)
        BIND_OLD(pthread_once)
        BIND_OLD(pthread_setspecific)
        BIND_TO(__isoc23_sscanf, __isoc99_sscanf, C99_GLIBC)
        BIND_TO(__isoc23_strtol, strtol, FIRST_GLIBC)
        BIND_TO(__isoc23_strtoll, strtoll, FIRST_GLIBC)
        BIND_TO(__isoc23_strtoul, strtoul, FIRST_GLIBC)
        BIND_TO(__isoc23_strtoull, strtoull, FIRST_GLIBC));
/* clang-format on */

#endif
