/* Linked into every program of the instrumented build. */
#include <sys/resource.h>

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the tools' own names */
const char *__asan_default_options(void);
const char *__lsan_default_suppressions(void);
int __real_setrlimit(int resource, const struct rlimit *limit);
int __wrap_setrlimit(int resource, const struct rlimit *limit);

/* A helper has neither an environment nor a stderr, so its options are in files beside it. The
 * limit on allocations stands in for RLIMIT_DATA. */
const char *__asan_default_options(void)
{
    return "max_allocation_size_mb=512 allocator_may_return_null=1 print_suppressions=0 "
           "include_if_exists=%d/.sanitizer include_if_exists=%d/.sanitizer-%b";
}

/* The OTF2 library frees little after an error. */
const char *__lsan_default_suppressions(void)
{
    return "leak:libopen-trace-format2";
}

/* ASan's shadow memory alone is far beyond the bound that a helper sets itself. */
int __wrap_setrlimit(int resource, const struct rlimit *limit)
{
    return resource == RLIMIT_DATA ? 0 : __real_setrlimit(resource, limit);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
