#ifndef JOBPROF_TESTS_SUITES_H
#define JOBPROF_TESTS_SUITES_H

#include <check.h>

/* An old name of Check's, which common/error.h has a use for. */
#undef fail

void add_allocation_tests(TCase *tests);
void add_app_tests(TCase *tests);
void add_budget_tests(TCase *tests);
void add_cgroup_tests(TCase *tests);
void add_config_tests(TCase *tests);
void add_deadlock_tests(TCase *tests);
void add_cause_tests(TCase *tests);
void add_energy_tests(TCase *tests);
void add_family_tests(TCase *tests);
void add_finding_tests(TCase *tests);
void add_gpu_tests(TCase *tests);
void add_merge_tests(TCase *tests);
void add_network_tests(TCase *tests);
void add_meter_tests(TCase *tests);
void add_node_tests(TCase *tests);
void add_option_tests(TCase *tests);
void add_part_tests(TCase *tests);
void add_late_tests(TCase *tests);
void add_replay_tests(TCase *tests);
void add_placement_tests(TCase *tests);
void add_playback_tests(TCase *tests);
void add_random_playback_tests(TCase *tests);
void add_policy_tests(TCase *tests);
void add_record_tests(TCase *tests);
void add_sample_tests(TCase *tests);
void add_script_tests(TCase *tests);
void add_io_tests(TCase *tests);
void add_scrub_tests(TCase *tests);
void add_sharing_tests(TCase *tests);
void add_spool_tests(TCase *tests);
void add_spread_tests(TCase *tests);
void add_clock_tests(TCase *tests);
void add_narrowing_tests(TCase *tests);
void add_call_log_tests(TCase *tests);
void add_chunk_tests(TCase *tests);
void add_fuzz_tests(TCase *tests);
void add_text_tests(TCase *tests);
void add_trace_export_tests(TCase *tests);

#define ROWS(table) (int)(sizeof(table) / sizeof *(table))

#endif
