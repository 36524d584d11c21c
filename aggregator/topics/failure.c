/* Which of a run's processes failed first, and how. The others are its victims. */
#include "formats/failure.h"

#include "aggregator/topics/snapshot.h"
#include "common/text.h"
#include "formats/clock.h"

struct failure {
    struct part_failure facts;
    const char *node;
};

static const struct state_type failures_state = {.size = sizeof(struct failure)};

static void read_failure(struct reading *at, void *section)
{
    struct part_failure *facts = section;
    TERMINATE(facts->call);
    TERMINATE(facts->program);
    TERMINATE(facts->exception);
    TERMINATE(facts->run_key);
    if (facts->cause < FAILURE_CAUSES && facts->unix_ns < INT64_MAX)
        g_array_append_vals(state_list(at->step->states, &failures_state),
                            &(struct failure){*facts, at->node->name}, 1);
}

/* Of struct failure: those with that key, or all with NULL. */
static GPtrArray *failures_of(const struct run *run, const char *key)
{
    GPtrArray *all = g_ptr_array_new();
    for (guint i = 0; i < run->steps->len; i++) {
        GArray *failures =
            state_list(((struct step *)run->steps->pdata[i])->states, &failures_state);
        for (guint j = 0; j < failures->len; j++) {
            struct failure *failure = &g_array_index(failures, struct failure, j);
            if (!key || g_str_equal(failure->facts.run_key, key))
                g_ptr_array_add(all, failure);
        }
    }
    return all;
}

/* The earliest with that key; NULL if there is none. Sets whether others were killed with it. */
static const struct failure *earliest(const struct run *run, const char *key, bool *has_company)
{
    g_autoptr(GPtrArray) all = failures_of(run, key);
    *has_company = false;
    if (all->len == 0)
        return NULL;
    const struct failure *first = all->pdata[0];
    for (guint i = 1; i < all->len; i++) {
        const struct failure *failure = all->pdata[i];
        if (failure_order_ns(&failure->facts) < failure_order_ns(&first->facts))
            first = failure;
    }
    *has_company = first->facts.flags & FAILURE_WAS_NOT_ALONE;
    for (guint i = 0; i < all->len; i++) {
        const struct failure *other = all->pdata[i];
        *has_company |=
            other != first && other->facts.unix_ns < first->facts.unix_ns + KILLED_TOGETHER_NS;
    }
    return first;
}

/* A program may well answer Slurm's SIGTERM by exiting with an error, or by aborting. */
static bool was_ended_by_slurm(const struct run *run, uint64_t unix_ns)
{
    const struct step *step = run->steps->pdata[0];
    const struct part_job *ending =
        g_hash_table_lookup(run->job->endings, GUINT_TO_POINTER(step->facts.attempt));
    return ending && slurm_ending(ending->state) && !g_str_equal(ending->state, "OUT_OF_MEMORY") &&
           unix_ns / NS_PER_SECOND + 1 >= ending->end_unix_s;
}

static bool has_earlier_kill(const struct run *run, uint64_t unix_ns)
{
    g_autoptr(GPtrArray) all = failures_of(run, NULL);
    for (guint i = 0; i < all->len; i++) {
        const struct failure *failure = all->pdata[i];
        if (failure->facts.cause == FAILED_BY_KILL && failure->facts.unix_ns <= unix_ns)
            return true;
    }
    return false;
}

static bool counts(const struct run *run, const struct failure *first, bool has_company,
                   bool ran_out)
{
    const struct part_failure *facts = &first->facts;
    /* Slurm's times are whole seconds, and a script may cancel its job as soon as a rank crashes.
     */
    bool is_sure = facts->cause == FAILED_BY_FAULT && facts->number != SIGABRT &&
                   !has_earlier_kill(run, facts->unix_ns);
    if (!is_sure && was_ended_by_slurm(run, facts->unix_ns))
        return false;
    if (facts->cause == FAILED_BY_KILL)
        return !has_company && (ran_out || (facts->flags & FAILURE_OF_CHILD) ||
                                (facts->rank >= 0 && run->world_size > 1));
    /* Some programs never call MPI_Finalize. */
    return facts->cause != FAILED_BY_EXIT || facts->number || run->exited_ranks < run->ranks->len;
}

/* Beside ranks, a script's own failure is the run's only if the script has done nothing else. */
static const struct failure *first_failure(const struct run *run, bool ran_out)
{
    bool has_company = false;
    const struct failure *first = earliest(run, run->key ? run->key : "", &has_company);
    if (first && counts(run, first, has_company, ran_out))
        return first;
    first = run->key && run_own_step(run) ? earliest(run, "", &has_company) : NULL;
    return first && (first->facts.cause == FAILED_BY_FAULT || !run->unfinished_ranks) &&
                   counts(run, first, has_company, ran_out)
               ? first
               : NULL;
}

static json_t *number_if(bool applies, int number)
{
    return applies ? json_integer(number) : json_null();
}

static json_t *failure_summary(const struct run *run, const struct failure *failure,
                               const char *cause)
{
    const struct part_failure *facts = &failure->facts;
    json_t *stack = stack_summary(run->job->states, facts->stack);
    json_t *place = stack_place(stack);
    bool has_signal = facts->cause == FAILED_BY_FAULT || facts->cause == FAILED_BY_KILL;
    return json_pack(
        "{s:s, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:b, s:o, s:o}", "cause", cause, "rank",
        number_if(facts->rank >= 0, facts->rank), "node", summary_text_or_null(failure->node),
        "program", summary_text_or_null(facts->program), "signal",
        number_if(has_signal, facts->number), "abort_code",
        number_if(facts->cause == FAILED_BY_ABORT, facts->number), "exit_code",
        number_if(facts->cause == FAILED_BY_EXIT, facts->number), "call",
        summary_text_or_null(facts->call), "exception", summary_text_or_null(facts->exception),
        "stack_overflow", (facts->flags & FAILURE_OVERFLOWED_STACK) != 0, "place",
        place ? place : json_null(), "stack", stack);
}

static void summarize_run(json_t *summary, const struct run *run)
{
    static const char *const causes[FAILURE_CAUSES] = {[FAILED_BY_FAULT] = "signal",
                                                       [FAILED_BY_ABORT] = "abort",
                                                       [FAILED_BY_MPI_ERROR] = "mpi-error",
                                                       [FAILED_BY_EXIT] = "exit",
                                                       [FAILED_BY_KILL] = "signal"};
    static const struct failure nobody = {{.cause = FAILURE_CAUSES, .rank = NO_RANK}, ""};
    const struct step *step = run->steps->pdata[0];
    bool ran_out = is_set(summary, "resources.out_of_memory");
    const struct failure *first = first_failure(run, ran_out);
    bool was_timed_out = g_str_equal(job_last_ending(run->job)->state, "TIMEOUT") &&
                         !is_set(summary, "complete") &&
                         step->facts.attempt == job_last_ending(run->job)->attempt &&
                         was_ended_by_slurm(run, step->end_unix_ns);
    json_t *failure =
        ran_out
            ? failure_summary(run, first && first->facts.cause == FAILED_BY_KILL ? first : &nobody,
                              "memory")
        : first         ? failure_summary(run, first, causes[first->facts.cause])
        : was_timed_out ? failure_summary(run, &nobody, "time-limit")
                        : json_null();
    json_object_set_new(summary, "failure", failure);
    g_autofree char *unfinalized = text_ranges(run->unfinalized);
    json_object_set_new(summary, "unfinalized_rank_set", summary_text_or_null(unfinalized));
    if (!ran_out && first && first->facts.cause == FAILED_BY_FAULT &&
        !json_array_size(member_at(failure, "stack")))
        missing_add(member_at(summary, "missing"), "where it crashed",
                    "the kernel did not copy its stack; that takes a Slurm job without "
                    "--perf-access, on a node with tracefs",
                    "Run it under gdb, or with `ulimit -c unlimited`.");
}

static void scrub_failure(void *section)
{
    struct part_failure *facts = section;
    scrub_run_key(facts->run_key);
    CLEAR_BEHIND(facts->call);
    CLEAR_BEHIND(facts->exception);
    CLEAR(facts->program);
}

/* A process may have written its arguments over its name. */
static void forget_programs(struct job *job)
{
    for (guint i = 0; i < job->steps->len; i++) {
        GArray *failures =
            state_list(((struct step *)job->steps->pdata[i])->states, &failures_state);
        for (guint j = 0; j < failures->len; j++)
            CLEAR(g_array_index(failures, struct failure, j).facts.program);
    }
}

static const struct topic_section sections[] = {
    {PART_FAILURE, sizeof(struct part_failure), read_failure, .upload = UPLOADED,
     .scrub = scrub_failure},
    {0},
};

const struct topic failure_topic = {
    .sections = sections,
    .summarize_run = summarize_run,
    .uploaded_of_run =
        "failure(* cause node call exception place(function) stack(function module kind)) "
        "unfinalized_rank_set",
    .forget_private_texts = forget_programs,
};
