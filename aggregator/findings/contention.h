/* What a run's waits would have been if it had had its CPUs to itself, which we call calm.
 *
 * Contention stretches work and waits alike. It also makes waits of its own, since ranks and
 * threads wait for one that has lost its CPU. Those are bounded here and taken out, so that a rule
 * neither blames the program for them nor has to be silent. With no contention nothing changes. */
#ifndef JOBPROF_AGGREGATOR_FINDINGS_CONTENTION_H
#define JOBPROF_AGGREGATOR_FINDINGS_CONTENTION_H

#include "aggregator/findings/rule.h"

/* Of the time for which the run's threads were ready, the share in which they had no CPU. */
double contention_of_threads(const struct evidence *evidence);

/* The same for its ranks. */
double contention_of_ranks(const struct evidence *evidence);

/* The most that one wait for a thread without a CPU lasts on average. */
double stall_s(double contention);

/* A time of waiting, without the most that contention can have added to it within the span: those
 * stalls, and the waiting for a core that has had more rivals than the others. It is still
 * stretched.
 */
double without_stalls(double waiting_s, double stalls_s, double span_s, double contention);

/* A rank's calm time in some calls. */
struct calm_calls {
    double brief_s;   /* within LONG_CALL_NS of their start, or in polls */
    double waiting_s; /* the rest */
};

/* The mean over the ranks. */
struct calm_calls calm_calls(const struct evidence *evidence, function_choice *is_chosen);

double calm_span_s(const struct evidence *evidence);

/* The share of that span which the ranks spend in those calls. */
double calm_share(const struct evidence *evidence, function_choice *is_chosen);

/* The share of it which even the busiest rank spends in MPI. */
double communication_loss(const struct evidence *evidence);

#endif
