#include <stdlib.h>

#include "tests/unit/fixtures.h"

static const struct {
    const char *name;
    void (*add)(TCase *tests);
} cases[] = {
    {"config", add_config_tests},
    {"merge", add_merge_tests},
    {"budget", add_budget_tests},
    {"findings", add_finding_tests},
    {"options", add_option_tests},
    {"part", add_part_tests},
    {"scrub", add_scrub_tests},
    {"record", add_record_tests},
    {"spool", add_spool_tests},
    {"text", add_text_tests},
    {"policy", add_policy_tests},
    {"app", add_app_tests},
    {"cgroup", add_cgroup_tests},
    {"family", add_family_tests},
    {"sharing", add_sharing_tests},
    {"causes", add_cause_tests},
    {"deadlock", add_deadlock_tests},
    {"allocation", add_allocation_tests},
    {"nodes", add_node_tests},
    {"meters", add_meter_tests},
    {"energy", add_energy_tests},
    {"network", add_network_tests},
    {"gpus", add_gpu_tests},
    {"spread", add_spread_tests},
    {"samples", add_sample_tests},
    {"scripts", add_script_tests},
    {"io", add_io_tests},
    {"clocks", add_clock_tests},
    {"chunks", add_chunk_tests},
    {"playback", add_playback_tests},
    {"random playback", add_random_playback_tests},
    {"late", add_late_tests},
    {"replay", add_replay_tests},
    {"placement", add_placement_tests},
    {"trace exports", add_trace_export_tests},
    {"narrowing", add_narrowing_tests},
    {"call logs", add_call_log_tests},
    {"fuzz", add_fuzz_tests},
};

int main(void)
{
    Suite *suite = suite_create("jobprof");
    for (int i = 0; i < ROWS(cases); i++) {
        TCase *tests = tcase_create(cases[i].name);
        tcase_add_checked_fixture(tests, enter_scratch, leave_scratch);
        tcase_set_timeout(tests, 120);
        cases[i].add(tests);
        suite_add_tcase(suite, tests);
    }
    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_ENV);
    int failed = srunner_ntests_failed(runner);
    srunner_free(runner);
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
