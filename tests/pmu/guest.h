/* The tests that scripts/test-pmu runs as the init of an emulated Arm machine. */
#ifndef JOBPROF_TESTS_PMU_GUEST_H
#define JOBPROF_TESTS_PMU_GUEST_H

#include <stdbool.h>

/* A list of them ends with one without a name. Each runs in a process of its own. */
struct test {
    const char *name;
    void (*run)(void);
};

extern const struct test counting_tests[];
extern const struct test formula_tests[];
extern const struct test sampling_tests[];

#define EXPECT(condition) expect(condition, #condition, __LINE__)

/* These end the test unless it holds. */
void expect(bool holds, const char *text, int line);
void expect_between(const char *what, double value, double least, double most);

/* What a task does is `/init WORKLOAD`. Each of its loops has this many instructions. */
#define LOOP_INSTRUCTIONS 1e8
#define JOB_USER 1000

/* The status of a task whose own counters had to share the PMU to the end. */
#define EXIT_TOOL_SHARED 2

void set_paranoid(int level);

int run_workload(const char *name);

#endif
