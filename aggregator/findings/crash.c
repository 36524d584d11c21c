/* The rule on the process that failed first. */
#include "aggregator/findings/crash.h"

#include <signal.h>

#include "aggregator/findings/rule.h"

#define CHECKED_BUILD "build with -g -fsanitize=address, or in Fortran with -fcheck=all"

static const struct signal_words {
    int number;
    const char *name;
    const char *advice;
} signals[] = {
    {SIGSEGV, "a segmentation fault",
     "Look for a null pointer, or an index out of bounds. To find where it went "
     "wrong, " CHECKED_BUILD "."},
    {SIGBUS, "a bus error", "Look for a mapped file that has shrunk, or a full /dev/shm or disk."},
    {SIGFPE, "an arithmetic fault", "Look for a division by zero, or a value that is no number."},
    {SIGILL, "an illegal instruction",
     "If it was built with -march=native, build it on the kind of node that runs it."},
    {SIGABRT, "an abort",
     "The job's output says why: a failed assertion, an exception that nothing caught, or a "
     "damaged heap. For the last, " CHECKED_BUILD "."},
};

static const struct signal_words *words_of_signal(const json_t *failure)
{
    for (size_t i = 0; i < G_N_ELEMENTS(signals); i++) {
        if (signals[i].number == integer_at(failure, "signal"))
            return &signals[i];
    }
    return NULL;
}

static bool has_cause(const json_t *failure, const char *cause)
{
    return g_str_equal(text_at(failure, "cause"), cause);
}

static void add_who(GString *text, const json_t *failure, bool for_finding)
{
    if (has_number(failure, "rank"))
        g_string_append_printf(text, "rank %lld", integer_at(failure, "rank"));
    else if (for_finding && *text_at(failure, "program"))
        g_string_append_printf(text, "the program %s", text_at(failure, "program"));
    else
        g_string_append(text, "a process");
    if (for_finding)
        g_string_append_printf(text, " (node %s)", text_at(failure, "node"));
}

char *failure_words(const json_t *failure, bool for_finding)
{
    g_autoptr(GString) text = g_string_new(NULL);
    const struct signal_words *signal = words_of_signal(failure);
    add_who(text, failure, for_finding);
    if (*text_at(failure, "exception"))
        g_string_append_printf(text, " ended with the exception %s", text_at(failure, "exception"));
    else if (has_cause(failure, "signal") && signal)
        g_string_append_printf(
            text, " crashed with %s (signal %d)",
            is_set(failure, "stack_overflow") ? "a stack overflow" : signal->name, signal->number);
    else if (has_cause(failure, "signal"))
        g_string_append_printf(text, " was killed by signal %lld", integer_at(failure, "signal"));
    else if (has_cause(failure, "abort"))
        g_string_append_printf(text, " called MPI_Abort with code %lld",
                               integer_at(failure, "abort_code"));
    else if (has_cause(failure, "mpi-error"))
        g_string_append_printf(text, " met a fatal error in %s",
                               *text_at(failure, "call") ? text_at(failure, "call") : "MPI");
    else if (has_cause(failure, "exit") && integer_at(failure, "exit_code"))
        g_string_append_printf(text, " exited with code %lld", integer_at(failure, "exit_code"));
    else if (has_cause(failure, "exit"))
        g_string_append(text, " exited without calling MPI_Finalize");
    else
        return NULL;
    const json_t *place = member_at(failure, "place");
    g_autofree char *name =
        for_finding ? source_place_name(place) : g_strdup(text_at(place, "function"));
    if (*name)
        g_string_append_printf(
            text, has_cause(failure, "mpi-error") ? ", called from %s" : " in %s", name);
    return g_string_free(g_steal_pointer(&text), FALSE);
}

/* A process that has crashed is gone before its script's stack can be read. */
static bool lacks_script(const json_t *failure)
{
    const json_t *stack = member_at(failure, "stack");
    bool is_so = false;
    for (size_t i = 0; i < json_array_size(stack); i++)
        is_so |= g_str_has_prefix(text_at(json_array_get(stack, i), "function"), "_PyEval_");
    return is_so && !has_number(failure, "place.line");
}

static const char *advice_for(const json_t *failure)
{
    const struct signal_words *signal = words_of_signal(failure);
    if (*text_at(failure, "exception"))
        return "Its message and its traceback are in the job's output.";
    if (signal && lacks_script(failure))
        return "To see the script's line, run it with `python -X faulthandler`.";
    if (is_set(failure, "stack_overflow"))
        return "Look for a recursion without end. Else allocate large arrays on the heap, or raise "
               "`ulimit -s` and, for threads, OMP_STACKSIZE.";
    if (has_cause(failure, "signal"))
        return signal ? signal->advice
                      : "The signal came from outside. Look for a limit that it ran into, or ask "
                        "the admins what the node's log says.";
    if (has_cause(failure, "mpi-error"))
        return "Check that call's ranks, counts and types against those of its partners. MPI's own "
               "message is in the job's output.";
    if (has_cause(failure, "exit") && !integer_at(failure, "exit_code"))
        return "Let all ranks leave together, through MPI_Finalize, or call MPI_Abort.";
    return "Look in the job's output for what it printed last.";
}

bool find_crash(const struct evidence *evidence, struct finding *finding)
{
    const json_t *failure = member_at(evidence->figures, "failure");
    if (!(finding->text = failure_words(failure, true)))
        return false;
    finding->text[0] = g_ascii_toupper(finding->text[0]);
    g_autofree char *words = finding->text;
    finding->text = g_strconcat(words, ".", NULL);
    if (evidence->run->unfinished_ranks > 1 && has_number(failure, "rank"))
        add_evidence(finding,
                     "It was the first to fail, and the others waited for it or were ended.");
    finding->share = 1;
    finding->rank_set =
        has_number(failure, "rank") ? g_strdup_printf("%lld", integer_at(failure, "rank")) : NULL;
    finding->place = json_is_object(member_at(failure, "place"))
                         ? json_deep_copy(member_at(failure, "place"))
                         : NULL;
    finding->advice = g_strdup(advice_for(failure));
    return true;
}
