/* A run's figures over time: its steps' timelines, on one grid for all nodes. */
#ifndef JOBPROF_AGGREGATOR_TIMELINE_H
#define JOBPROF_AGGREGATOR_TIMELINE_H

#include "aggregator/merge/job.h"
#include "formats/summary.h"

#define TIMELINE_POINTS_IN_SUMMARY 100
#define TIMELINE_NODES_IN_SUMMARY 8

/* With at most this many points and nodes. null if no node has a timeline. */
json_t *timeline_summary(const struct run *run, unsigned most_points, unsigned most_nodes);

#endif
