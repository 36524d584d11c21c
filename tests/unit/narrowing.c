#include "common/call_range.h"
#include "common/filter.h"
#include "tests/unit/fixtures.h"

static const struct {
    const char *filter;
    const char *kept; /* of Alltoallv, Ialltoallv, Barrier and Send, by their first letters */
} filters[] = {
    {"MPI_Alltoallv", "A"},
    {" mpi_ALLTOALLV_c ,, barrier\r\n", "AB"},
    {"*alltoall?", "AI"},
    {"-Barrier", "AIS"},
    {"- MPI_Barrier -Point-to-Point", "AI"},
    {"Collectives,-I*", "AB"},
    {"-collective,barrier", "BS"},
};

START_TEST(a_filter_keeps_what_its_last_matching_word_says)
{
    static const struct mpi_function functions[] = {{"Alltoallv", "collective"},
                                                    {"Ialltoallv", "collective"},
                                                    {"Barrier", "collective"},
                                                    {"Send", "point_to_point"}};
    g_autoptr(GString) kept = g_string_new(NULL);
    for (int i = 0; i < ROWS(functions); i++) {
        if (filter_keeps(filters[_i].filter, &functions[i]))
            g_string_append_c(kept, functions[i].name[0]);
    }
    ck_assert_int_eq(filter_check(filters[_i].filter, &(struct error){""}), 0);
    ck_assert_str_eq(kept->str, filters[_i].kept);
}
END_TEST

static const char *const bad_filters[][2] = {
    {"Barrier,-MPI_Alreduce", "\"MPI_Alreduce\" is no MPI function that jobprof counts, and no "
                              "group; did you mean MPI_Allreduce?"},
    {"Alltoalv", "did you mean MPI_Alltoallv?"},
    {"^Bcast", "to leave a function out, write -Bcast"},
    {"everything", "the groups are collective, "},
    {"Barrier,-", "\"\" is no MPI function"},
    {" , ", "no function is given"},
    {"Barrier,-collective", "it leaves out every function"},
};

START_TEST(a_bad_filter_is_refused_with_the_cause)
{
    struct error err;
    ck_assert_int_eq(filter_check(bad_filters[_i][0], &err), -1);
    assert_contains(err.text, bad_filters[_i][1]);
}
END_TEST

static const char *const ranges[][2] = {
    {"3-9", "3 9"},
    {" 3 - 9\r\n", "3 9"},
    {"007", "7 7"},
    {"3-", "3 4294967295"},
    {"9-3", "the range 9-3 runs backward"},
    {"-3", "is no range"},
    {"1-2-3", "is no range"},
    {"1,2", "is no range"},
    {"", "is no range"},
    {"0-99999999999999999999999", "calls are numbered from 0 to 4294967294"},
};

START_TEST(a_range_is_read_or_refused_with_the_cause)
{
    struct error err;
    struct call_range range;
    if (call_range_parse(ranges[_i][0], &range, &err) == 0)
        fail(&err, "%u %u", range.first, range.last);
    assert_contains(err.text, ranges[_i][1]);
}
END_TEST

void add_narrowing_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_filter_keeps_what_its_last_matching_word_says, 0, ROWS(filters));
    tcase_add_loop_test(tests, a_bad_filter_is_refused_with_the_cause, 0, ROWS(bad_filters));
    tcase_add_loop_test(tests, a_range_is_read_or_refused_with_the_cause, 0, ROWS(ranges));
}
