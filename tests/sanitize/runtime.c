/* Linked into every program of the instrumented build. */
#include <sys/resource.h>

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the tools' own names */
const char *__asan_default_options(void);
int __real_setrlimit(int resource, const struct rlimit *limit);
int __wrap_setrlimit(int resource, const struct rlimit *limit);

/* A helper has neither an environment nor a stderr, so its options are in files beside it. */
const char *__asan_default_options(void)
{
    return "include_if_exists=%d/.sanitizer include_if_exists=%d/.sanitizer-%b";
}

/* ASan's shadow memory alone is far beyond the bound that a helper sets itself. */
int __wrap_setrlimit(int resource, const struct rlimit *limit)
{
    return resource == RLIMIT_DATA ? 0 : __real_setrlimit(resource, limit);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
