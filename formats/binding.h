/* The CPUs that a group of processes may run on. */
#ifndef JOBPROF_FORMATS_BINDING_H
#define JOBPROF_FORMATS_BINDING_H

#include <sched.h>
#include <stdint.h>

/* All zeros for no process. */
struct binding {
    cpu_set_t cpus;     /* those of any of them */
    uint32_t narrowest; /* the fewest that one of them has */
    uint32_t widest;
};

static inline void binding_add(struct binding *binding, const cpu_set_t *cpus)
{
    uint32_t count = (uint32_t)CPU_COUNT(cpus);
    CPU_OR(&binding->cpus, &binding->cpus, cpus);
    if (count && (!binding->narrowest || count < binding->narrowest))
        binding->narrowest = count;
    if (count > binding->widest)
        binding->widest = count;
}

#endif
