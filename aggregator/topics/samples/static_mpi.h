/* What samples tell of an MPI that is linked into a program, and whose calls were not counted. */
#ifndef JOBPROF_AGGREGATOR_TOPICS_SAMPLES_STATIC_MPI_H
#define JOBPROF_AGGREGATOR_TOPICS_SAMPLES_STATIC_MPI_H

#include "aggregator/topics/topic.h"

/* True if the step may have had MPI calls of which there is no record at all. */
bool may_hide_mpi(const struct step *step);

/* Gives its gap to each step in which only the samples show such an MPI. */
void find_static_mpi(struct job *job);

/* The share of the run's CPU time that went to such an MPI. NAN if it has none, or if its samples
 * are too few or lack names. */
double sampled_mpi_share(const struct run *run);

#endif
