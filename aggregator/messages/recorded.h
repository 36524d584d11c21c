/* Reads the trace that jobprof has recorded of a run. */
#ifndef JOBPROF_AGGREGATOR_MESSAGES_RECORDED_H
#define JOBPROF_AGGREGATOR_MESSAGES_RECORDED_H

#include "aggregator/merge/job.h"
#include "aggregator/messages/trace.h"

/* Fails if the run was not traced, or its files are not there. What they lack is a gap in the
 * trace, and a note says why. It reads the head of each chunk in the job's folder. The job must
 * outlast the trace. */
struct trace *recorded_trace_open(const struct job *job, const struct run *run, struct error *err);

/* Of the chunks that were found. */
uint64_t recorded_trace_bytes(const struct trace *trace);

#endif
