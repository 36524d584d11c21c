/* The archive's own back end runs only in a program that has no loader. dlopen would bring a second
 * C library into that, so these take its place, for the back end alone. All that it opens is an
 * unwinder, and every such program has GCC's. */
#include <dlfcn.h>
#include <string.h>
#include <unwind.h>

/* Or else a program that is linked dynamically would come to need libgcc_s. */
#pragma weak _Unwind_Backtrace
#pragma weak _Unwind_GetCFA
#pragma weak _Unwind_GetIP

struct walk {
    void **addresses;
    int most;
    int count;
    _Unwind_Ptr last;
};

/* A frame is kept once its caller has been seen. That leaves out the outermost, which has started
 * the program and cannot be told from the program's own by its address. */
static _Unwind_Reason_Code keep_frame(struct _Unwind_Context *frame, void *data)
{
    struct walk *walk = data;
    _Unwind_Ptr address = _Unwind_GetIP(frame);
    if (address && walk->last)
        walk->addresses[walk->count++] = (void *)walk->last;
    walk->last = address;
    return walk->count < walk->most ? _URC_NO_REASON : _URC_END_OF_STACK;
}

static int unwind(void **addresses, int most)
{
    struct walk walk = {.addresses = addresses, .most = most};
    _Unwind_Backtrace(keep_frame, &walk);
    return walk.count;
}

static struct {
    const char *name;
    void *address;
} unwinder[] = {{"unw_backtrace", (void *)unwind},
                {"_Unwind_Backtrace", (void *)_Unwind_Backtrace},
                {"_Unwind_GetCFA", (void *)_Unwind_GetCFA},
                {"_Unwind_GetIP", (void *)_Unwind_GetIP}};

void *dlopen(const char *file, int mode)
{
    (void)mode;
    return _Unwind_Backtrace && strstr(file, "libunwind") ? unwinder : NULL;
}

void *dlsym(void *restrict handle, const char *restrict name)
{
    for (size_t i = 0; handle == unwinder && i < sizeof unwinder / sizeof *unwinder; i++) {
        if (strcmp(unwinder[i].name, name) == 0)
            return unwinder[i].address;
    }
    return NULL;
}

char *dlerror(void)
{
    return NULL;
}
