/* What a survey knows. Only for the files that make it and play it; others have playback.h. */
#ifndef JOBPROF_AGGREGATOR_MESSAGES_SURVEY_H
#define JOBPROF_AGGREGATOR_MESSAGES_SURVEY_H

#include "aggregator/messages/ledger.h"
#include "aggregator/messages/playback.h"
#include "aggregator/messages/timescale.h"

struct surveyed_rank {
    uint64_t first_entry;
    uint64_t end_entry;
    uint64_t most_events;
    struct span span; /* on its own clock; backwards if it has no events */
    bool has_gap;
    bool is_cut;
    const struct timescale *timescale;
};

struct survey {
    struct trace *trace;
    struct survey_tally tally;
    struct ledger *ledger;
    uint64_t entries;
    struct surveyed_rank *ranks;
    struct timescale *timescales; /* by clock */
    GArray *natures;
    progress_function *progress;
    int64_t shown_us;
};

static inline bool surveyed_rank_is_empty(const struct surveyed_rank *rank)
{
    return rank->span.first_ns > rank->span.last_ns;
}

/* From a rank's clock to the playback's. */
static inline int64_t survey_time(const struct survey *survey, uint32_t rank, int64_t ns)
{
    return timescale_convert(survey->ranks[rank].timescale, ns);
}

static inline struct trace_comm *survey_comm(const struct survey *survey, const struct entry *entry)
{
    return entry->comm ? survey->trace->comms->pdata[entry->comm - 1] : NULL;
}

/* The number in the world of the peer or root of a rank's entry, or TRACE_ANY. */
static inline int32_t survey_peer(const struct survey *survey, uint32_t rank,
                                  const struct entry *entry)
{
    return trace_comm_peer(survey_comm(survey, entry), trace_rank_at(survey->trace, rank)->number,
                           entry->peer);
}

/* Loops call survey_show_progress once in so many turns. */
#define PROGRESS_STRIDE 16384

void survey_show_progress(struct survey *survey, const char *stage, uint64_t done, uint64_t all);

/* The stages after the trace has been read into the ledger, in this order. */
void survey_align_clocks(struct survey *survey);
void survey_match(struct survey *survey);

#endif
