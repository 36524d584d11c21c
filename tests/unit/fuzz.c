/* Each fuzz target on its seeds, among which are the inputs that once showed a fault, and on some
 * changes to them, which are the same in every run. */
#include "tests/fuzz/bundle.h"
#include "tests/fuzz/mutate.h"
#include "tests/fuzz/target.h"
#include "tests/unit/fixtures.h"

#define CHANGED_INPUTS 200

START_TEST(seeds_and_changes_to_them_break_no_promise)
{
    const struct fuzz_target *target = &fuzz_targets[_i];
    g_autofree char *folder = g_build_filename(fuzz_seeds, target->name, NULL);
    g_autoptr(GPtrArray) names = folder_list(folder, "*", &(struct error){""});
    ck_assert_msg(names && names->len > 0, "%s has no seeds", folder);
    for (guint i = 0; i < names->len + CHANGED_INPUTS; i++) {
        gsize size = 0;
        g_autofree char *path = g_build_filename(folder, names->pdata[i % names->len], NULL);
        g_autofree char *stored = fuzz_read(path, &size);
        g_autoptr(GPtrArray) bundle = bundle_decode(stored, size);
        ck_assert_msg(bundle->len > 0, "%s is not a bundle", path);
        if (i >= names->len)
            bundle_mutate(bundle, i, NULL);
        fuzz_run(target, bundle);
    }
}
END_TEST

void add_fuzz_tests(TCase *tests)
{
    int count = 0;
    while (fuzz_targets[count].name)
        count++;
    tcase_add_loop_test(tests, seeds_and_changes_to_them_break_no_promise, 0, count);
}
