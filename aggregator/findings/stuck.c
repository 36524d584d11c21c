/* The rules on ranks and threads that were stuck when their run ended. */
#include "aggregator/findings/rule.h"
#include "aggregator/topics/call_sites.h"
#include "aggregator/topics/mpi/mpi.h"
#include "aggregator/topics/snapshot.h"
#include "aggregator/topics/waits.h"
#include "common/text.h"
#include "formats/clock.h"

#define HANG_SECONDS 10

/* So many calls of each rank from one line show how long the program's steps take. */
#define LEAST_STEPS 10

/* Of a long wait. Ranks that poll for so much of it are waiting too. */
#define POLLING_SHARE 0.1

/* "rank 3" or "ranks 0-2", for g_free. */
static char *ranks_phrase(const char *rank_set)
{
    return g_strconcat(strpbrk(rank_set, ",-") ? "ranks " : "rank ", rank_set, NULL);
}

/* Where a rank was stuck in that function. Without its stack, that is taken to be the costliest
 * call site. */
static json_t *stuck_place(const struct evidence *evidence, json_int_t rank, const char *function)
{
    const json_t *stacks = member_at(evidence->figures, "snapshot.stacks");
    for (size_t i = 0; i < json_array_size(stacks); i++) {
        const json_t *stack = json_array_get(stacks, i);
        if (ranges_have(text_at(stack, "rank_set"), (int)rank))
            return stack_place(member_at(stack, "frames"));
    }
    g_autoptr(GPtrArray) call_sites = call_sites_by_time(evidence->run);
    for (guint i = 0; i < call_sites->len; i++) {
        const struct call_site *site = call_sites->pdata[i];
        if (site->place && g_str_equal(site->sum.function, function))
            return source_place(site->place->caller, site->place->file, site->place->line);
    }
    return NULL;
}

static bool has_other_tag(const json_t *link)
{
    return has_number(link, "peer.tag") && has_number(link, "last_sent_tag") &&
           integer_at(link, "peer.tag") != integer_at(link, "last_sent_tag");
}

static bool awaits_ended(const json_t *link)
{
    return g_str_equal(text_at(link, "its_function"), "MPI_Finalize");
}

/* Like "waits for tag 7 from rank 1, which last sent it tag 8". */
static void add_wait(GString *text, const json_t *link)
{
    const json_t *peer = member_at(link, "peer");
    bool is_named = has_number(peer, "rank") && is_set(peer, "in_world");
    struct label tag = has_number(peer, "tag") ? label_of("tag %lld", integer_at(peer, "tag"))
                                               : label_of("a message");
    bool is_from = g_str_equal(text_at(peer, "direction"), "from");
    if (is_named && is_from)
        g_string_append_printf(text, "waits for %s from rank %lld", tag.text,
                               integer_at(link, "waits_for"));
    else if (is_named)
        g_string_append_printf(text, "waits for rank %lld to receive %s",
                               integer_at(link, "waits_for"), tag.text);
    else if (has_number(peer, "rank"))
        g_string_append_printf(text,
                               "waits %s %s %s rank %lld of another communicator than the world",
                               is_from ? "for" : "to send", tag.text, is_from ? "from" : "to",
                               integer_at(peer, "rank"));
    else
        g_string_append_printf(text, "waits for rank %lld", integer_at(link, "waits_for"));
    if (has_other_tag(link))
        g_string_append_printf(text, ", which last sent it tag %lld",
                               integer_at(link, "last_sent_tag"));
    if (awaits_ended(link))
        g_string_append_printf(text, "%s has gone on to MPI_Finalize",
                               has_other_tag(link) ? " and" : ", which");
}

static const char *deadlock_advice(const json_t *waits)
{
    const json_t *last = json_array_get(waits, json_array_size(waits) - 1);
    bool all_send = true;
    for (size_t i = 0; i < json_array_size(waits); i++) {
        const json_t *link = json_array_get(waits, i);
        if (is_set(link, "collectives_differ"))
            return "These collective calls do not match. All ranks must make the same ones, in the "
                   "same order.";
        if (has_other_tag(link))
            return "Check that the tags match, and that each receive has its send.";
        all_send &= g_str_equal(text_at(link, "peer.direction"), "to");
    }
    if (awaits_ended(last))
        return "Find the call that the rank has left out, as by leaving a loop sooner than the "
               "others.";
    return all_send && json_array_size(waits) > 1
               ? "Each sends before it receives, which works only for small messages. Post the "
                 "receives first, or use MPI_Sendrecv."
               : "Check that these ranks make their calls in matching order, and with matching "
                 "tags.";
}

bool find_deadlock(const struct evidence *evidence, struct finding *finding)
{
    const json_t *deadlock = json_object_get(evidence->figures, "deadlock");
    const json_t *waits = json_object_get(deadlock, "waits");
    if (!json_is_object(deadlock))
        return false;
    g_autofree char *ranks = ranks_phrase(text_at(deadlock, "rank_set"));
    GString *text = g_string_new(NULL);
    g_string_printf(text, "This is a deadlock of %s. ", ranks);
    double shortest_s = evidence->elapsed_s;
    for (size_t i = 0; i < json_array_size(waits); i++) {
        const json_t *link = json_array_get(waits, i);
        const struct last_call *call =
            g_hash_table_lookup(run_mpi(evidence->run)->last_calls, text_at(link, "function"));
        shortest_s = call ? MIN(shortest_s, (double)call->longest_ns / NS_PER_SECOND) : shortest_s;
        g_autoptr(json_t) place =
            stuck_place(evidence, integer_at(link, "rank"), text_at(link, "function"));
        g_autofree char *name = source_place_name(place);
        g_string_append_printf(text, "%s %lld, in %s%s%s, ", i ? "; rank" : "Rank",
                               integer_at(link, "rank"), text_at(link, "function"),
                               *name ? " in " : "", name);
        add_wait(text, link);
        /* A rank in a collective is mostly a victim of one that waits for a message. */
        if (place && (!finding->place ||
                      (json_is_object(member_at(link, "peer")) &&
                       !json_is_object(member_at(json_array_get(waits, i - 1), "peer"))))) {
            json_decref(finding->place);
            finding->place = g_steal_pointer(&place);
        }
    }
    g_string_append_c(text, '.');
    finding->share = shortest_s / evidence->elapsed_s;
    finding->rank_set = g_strdup(text_at(deadlock, "rank_set"));
    finding->text = g_string_free(text, FALSE);
    finding->advice = g_strconcat("More time will not help. ", deadlock_advice(waits), NULL);
    return true;
}

static bool is_long_stuck(const struct evidence *evidence, double seconds)
{
    return seconds >= HANG_SECONDS && seconds >= NOTABLE_SHARE * evidence->elapsed_s;
}

static const json_t *innermost_of(const json_t *stack)
{
    /* One without a symbol is called after its offset. */
    const json_t *frames = member_at(stack, "frames");
    bool is_unnamed = strstr(text_at(json_array_get(frames, 0), "function"), "+0x");
    bool is_in_mpi = g_str_equal(text_at(json_array_get(frames, 0), "kind"), "mpi");
    return json_array_get(frames, is_unnamed && !is_in_mpi && json_array_size(frames) > 1);
}

/* Like "Rank 2 was in nanosleep, called from wait_for_file (io.c:40)." */
static void add_whereabouts(struct finding *finding, const json_t *stack)
{
    json_decref(finding->place);
    finding->place = stack_place(member_at(stack, "frames"));
    g_autofree char *name = source_place_name(finding->place);
    g_autofree char *who =
        *text_at(stack, "rank_set")
            ? ranks_phrase(text_at(stack, "rank_set"))
            : g_strdup(integer_at(stack, "threads") > 1 ? "threads" : "a thread");
    const char *innermost = text_at(innermost_of(stack), "function");
    bool is_own = g_str_equal(innermost, text_at(finding->place, "function"));
    who[0] = g_ascii_toupper(who[0]);
    add_evidence(finding, "%s %s in %s%s%s.", who,
                 integer_at(stack, "threads") > 1 ? "were" : "was", is_own ? "" : innermost,
                 is_own || !*name ? "" : ", called from ", name);
}

/* The rarest that is outside MPI and has a line, or else the rarest. NULL if there is none. */
static const json_t *suspect_stack(const json_t *stacks, bool *has_waiters)
{
    const json_t *suspect = NULL;
    int best = -1;
    for (size_t i = 0; i < json_array_size(stacks); i++) {
        const json_t *stack = json_array_get(stacks, i);
        g_autoptr(json_t) place = stack_place(member_at(stack, "frames"));
        bool is_in_mpi = g_str_equal(text_at(innermost_of(stack), "kind"), "mpi");
        int score = 2 * !is_in_mpi + has_number(place, "line");
        *has_waiters |= is_in_mpi;
        suspect = score > best ? stack : suspect;
        best = MAX(best, score);
    }
    return suspect;
}

/* Ranks that only poll, or processes without MPI that all sleep. Ranks that all compute have not
 * hung. */
static bool find_standstill(const struct evidence *evidence, struct finding *finding)
{
    bool has_waiters = !evidence->run->key;
    const json_t *suspect =
        suspect_stack(member_at(evidence->figures, "snapshot.stacks"), &has_waiters);
    /* A job that is suspended stands still too. */
    double seconds =
        figure_at(evidence->figures, "snapshot.still_s") -
        (double)(evidence->run->stopped_ns + evidence->run->own_stop_ns) / NS_PER_SECOND;
    if (!suspect || !has_waiters || !is_long_stuck(evidence, seconds))
        return false;
    finding->share = MIN(seconds / evidence->elapsed_s, 1);
    finding->rank_set =
        *text_at(suspect, "rank_set") ? g_strdup(text_at(suspect, "rank_set")) : NULL;
    finding->text = g_strdup_printf("When the run ended, %s for %.0f s, %.0f%% of the run.",
                                    evidence->run->key ? "its ranks had made no MPI call but polls"
                                                       : "it had hardly used a CPU",
                                    seconds, 100 * finding->share);
    add_whereabouts(finding, suspect);
    finding->advice = g_strdup(evidence->run->key
                                   ? "Look for a message that is awaited and never sent."
                                   : "Find what that call waits for, such as a lock that is never "
                                     "released, a pipe that nothing reads or closes, or a server.");
    return true;
}

/* Whether all ranks that were not waiting spent those last seconds at work. One that only wakes up
 * now and then uses a CPU too. */
static bool others_were_working(const struct evidence *evidence, double seconds)
{
    const struct run *run = evidence->run;
    struct wait_totals waits = run_wait_totals(run);
    double asleep_s = 0;
    for (enum wait_kind kind = 0; kind < WAIT_KINDS; kind++)
        asleep_s += kind == WAIT_CPU || kind == WAIT_OPENMP ? 0 : waits.thread_s[kind];
    return run->active_ranks && !run->still_ranks && run_has_all_calls(run) &&
           asleep_s < seconds * run->active_ranks / 2 &&
           seconds_in(evidence, is_poll) < POLLING_SHARE * seconds * run->active_ranks;
}

/* Whether the wait is in a loop, and has outlasted all the earlier ones there together. That is how
 * an endless iteration looks. A long set-up or output is awaited on a line of its own, and a
 * program with long steps has had such waits before. */
static bool breaks_rhythm(const struct evidence *evidence, const char *function, double seconds)
{
    const struct last_call *call =
        g_hash_table_lookup(run_mpi(evidence->run)->last_calls, function);
    g_autoptr(GPtrArray) call_sites = call_sites_by_time(evidence->run);
    bool is_so = false;
    for (guint i = 0; call && i < call_sites->len; i++) {
        const struct call_site *site = call_sites->pdata[i];
        double site_s = (double)site->sum.time_ns / NS_PER_SECOND;
        if (!g_str_equal(site->sum.function, function) || site_s < seconds)
            continue;
        if (site->sum.calls < (uint64_t)LEAST_STEPS * site->ranks)
            return false;
        is_so |= site_s < 2 * seconds * call->ranks->len;
    }
    return is_so;
}

/* Ranks that had been in one call for long when the run was ended. Whom they wait for is not
 * proved. */
bool find_hang(const struct evidence *evidence, struct finding *finding)
{
    const json_t *calls = json_object_get(evidence->figures, "last_calls");
    const json_t *longest = NULL;
    const json_t *outside = NULL;
    double seconds = 0;
    for (size_t i = 0; i < json_array_size(calls); i++) {
        const json_t *call = json_array_get(calls, i);
        outside = *text_at(call, "function") ? outside : call;
        if (figure_at(call, "time_s") > seconds) {
            longest = call;
            seconds = figure_at(call, "time_s");
        }
    }
    if (!is_long_stuck(evidence, seconds))
        return find_standstill(evidence, finding);
    if (others_were_working(evidence, seconds) &&
        !breaks_rhythm(evidence, text_at(longest, "function"), seconds))
        return false;
    g_autofree char *waiting = ranks_phrase(text_at(longest, "rank_set"));
    g_autofree char *absent = ranks_phrase(text_at(outside, "rank_set"));
    finding->share = MIN(seconds / evidence->elapsed_s, 1);
    finding->rank_set = g_strdup(text_at(outside ? outside : longest, "rank_set"));
    finding->text = g_strdup_printf(
        "When the run ended, %s had been in %s for up to %.0f s, %.0f%% of the run.", waiting,
        text_at(longest, "function"), seconds, 100 * finding->share);
    const json_t *suspect =
        suspect_stack(member_at(evidence->figures, "snapshot.stacks"), &(bool){false});
    if (suspect)
        add_whereabouts(finding, suspect);
    bool was_at_work =
        outside && suspect && g_str_equal(text_at(innermost_of(suspect), "kind"), "program");
    finding->advice =
        was_at_work ? g_strdup_printf("If that code may take so long, %s only needed more time. If "
                                      "not, look there for a loop that never ends.",
                                      absent)
        : outside ? g_strdup_printf("Find out what kept %s outside MPI, or ended it there.", absent)
                  : g_strdup("Look at the ranks' last calls for one that no other rank answers.");
    return true;
}
