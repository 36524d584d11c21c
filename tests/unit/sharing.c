#include "collectors/watcher/sharing.h"
#include "tests/unit/fixtures.h"

/* Two looks, each as bytes, resident bytes and whether it is an estimate, and their peak. */
static const struct family_memory looks[][3] = {
    {{255, 600, true, 0}, {230, 680, false, 0}, {230, 680, false, 0}},
    {{255, 600, true, 0}, {100, 300, false, 0}, {255, 600, true, 0}},
    {{230, 680, false, 0}, {255, 700, true, 0}, {255, 700, true, 0}},
    {{230, 680, false, 0}, {100, 900, false, 0}, {230, 680, false, 0}},
};

START_TEST(an_estimated_peak_gives_way_only_to_a_measurement_of_as_much)
{
    struct memory_peak peak = {0};
    memory_peak_add(&peak, looks[_i][0]);
    struct family_memory found = memory_peak_add(&peak, looks[_i][1]);
    ck_assert_uint_eq(found.bytes, looks[_i][2].bytes);
    ck_assert_int_eq(found.is_estimate, looks[_i][2].is_estimate);
}
END_TEST

void add_sharing_tests(TCase *tests)
{
    tcase_add_loop_test(tests, an_estimated_peak_gives_way_only_to_a_measurement_of_as_much, 0,
                        ROWS(looks));
}
