#include "injector/mpi/trace.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/environment.h"
#include "common/hash.h"
#include "injector/mpi/record_writer.h"
#include "injector/mpi/sites.h"
#include "injector/mpi/wrappers.h"

bool is_traced[FUNCTION_COUNT];
bool is_shown[FUNCTION_COUNT];

static struct record_trace *head;

void trace_choose_functions(void)
{
    const char *filter = getenv(FILTER_VARIABLE);
    for (int function = 1; function < FUNCTION_COUNT; function++) {
        is_shown[function] = function_passes(&function_infos[function], filter);
        process.traces_messages |=
            is_shown[function] && function_infos[function].group == GROUP_POINT_TO_POINT;
    }
    for (int function = 1; function < FUNCTION_COUNT; function++)
        is_traced[function] = is_shown[function] ||
                              (process.traces_messages && function_infos[function].has_messages);
}

void trace_begin(const char *spool)
{
    const char *test_clock = getenv(TEST_CLOCK_VARIABLE);
    if (!(head = record_reserve(sizeof *head)))
        return;
    process.needs_lineages = true;
    int cancel_state = 0;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    head->key = hash_add(process.record->start_unix_ns, (uint64_t)getpid());
    head->stop = ring_create(spool, head->key);
    pthread_setcancelstate(cancel_state, NULL);
    snprintf(head->test_clock, sizeof head->test_clock, "%s", test_clock ? test_clock : "");
    record_publish(&head->section, RECORD_TRACE);
}

void trace_note_end(bool is_last)
{
    if (head)
        head->ends[is_last] = clock_ticks(process.tick_source);
}

void trace_outer_call(struct thread *thread, enum function outer)
{
    uint64_t ticks = thread->record->entered_ticks;
    if (!is_traced[outer] || thread->lane.opened_ticks == ticks || (process.unsteady & PAUSED))
        return;
    thread->lane.opened_ticks = ticks;
    *ring_cell(thread) = (struct cell){
        .kind = CELL_OPEN, .function = (uint16_t)outer, .entry_ticks = ticks, .exit_ticks = ticks};
}

void trace_paused_call(struct thread *thread, uint64_t entry_ticks, uint64_t exit_ticks)
{
    struct cell *cell = trace_folding_cell(&thread->lane, CELL_PAUSE);
    /* A thread may have made no call since an earlier pause. */
    if (cell && cell->exit_ticks >= process.record->paused_since_ticks) {
        cell->exit_ticks = exit_ticks;
        return;
    }
    cell = ring_cell(thread);
    *cell = (struct cell){.kind = CELL_PAUSE, .entry_ticks = entry_ticks, .exit_ticks = exit_ticks};
    ring_end_call(thread, cell);
    thread->lane.folding = cell;
}

unsigned trace_site(enum function function, const void *return_address)
{
    return function_infos[function].group == GROUP_SETUP ? 0 : site_of(function, return_address);
}
