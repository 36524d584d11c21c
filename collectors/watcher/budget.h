/* CPU time that may be spent: an allowance, which the time that passes fills up again. */
#ifndef JOBPROF_COLLECTORS_WATCHER_BUDGET_H
#define JOBPROF_COLLECTORS_WATCHER_BUDGET_H

#include <stdint.h>

struct budget {
    uint64_t allowance_ns;
    uint64_t time_per_cpu_time;
    uint64_t paid_until_ns; /* when the time that has passed makes up for all that was spent */
};

static inline void budget_spend(struct budget *budget, uint64_t now_ns, uint64_t cpu_ns)
{
    if (budget->paid_until_ns < now_ns)
        budget->paid_until_ns = now_ns;
    budget->paid_until_ns += cpu_ns * budget->time_per_cpu_time;
}

/* How long until more may be spent. */
static inline uint64_t budget_wait_ns(const struct budget *budget, uint64_t now_ns)
{
    uint64_t covered_ns = now_ns + budget->allowance_ns * budget->time_per_cpu_time;
    return budget->paid_until_ns > covered_ns ? budget->paid_until_ns - covered_ns : 0;
}

#endif
