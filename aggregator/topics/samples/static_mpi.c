#include "aggregator/topics/samples/static_mpi.h"

#include "aggregator/topics/samples/profile.h"
#include "common/names.h"

/* A stand-in for MPI in a serial build has only the plain names. */
#define FUNCTIONS_OF_REAL_MPI "PMPI_* MPIR_* MPID_* MPIDI_* ompi_*"

/* With fewer, the share's standard error may pass 7 points. */
#define LEAST_SAMPLES 50

/* Of the samples. In a stripped program any of these may be MPI's. */
#define MOST_UNNAMED_SHARE 0.05

/* What an MPI calls as it waits, and how many times as long such a call takes in the kernel as
 * outside. That was 2 for epoll_wait, and 8 for sched_yield. */
#define POLLING_FUNCTIONS "sched_yield __sched_yield epoll_wait poll __poll select __select"
#define MOST_KERNEL_FACTOR 8

bool may_hide_mpi(const struct step *step)
{
    static const enum gap gaps[] = {GAP_UNKNOWN_MPI,     GAP_NO_BACKEND,     GAP_CANNOT_ATTACH,
                                    GAP_CONTAINER,       GAP_STATIC_PROGRAM, GAP_STATIC_MPI,
                                    GAP_SPOOL_FULL,      GAP_SPOOL_GONE,     GAP_FILE_SIZE_LIMIT,
                                    GAP_UNFINISHED_INIT, GAP_DAMAGED_RECORD, GAP_NEVER_SEEN,
                                    GAP_EXCLUDED,        GAP_OTHER_RELEASE};
    for (size_t i = 0; i < G_N_ELEMENTS(gaps); i++) {
        if (gaps_have(step->gaps, gaps[i]))
            return true;
    }
    return false;
}

/* The program in which a sample has a function of MPI's, or NULL. */
static const char *program_with_mpi(const struct step *step)
{
    const struct step_samples *samples = step_samples(step);
    for (guint i = 0; samples && i < samples->frames->len; i++) {
        const struct frame *frame = samples->frames->pdata[i];
        if (frame->module[0] && !strstr(frame->module, ".so") &&
            name_is_listed_exactly(FUNCTIONS_OF_REAL_MPI, frame->function))
            return frame->module;
    }
    return NULL;
}

void find_static_mpi(struct job *job)
{
    for (guint i = 0; i < job->steps->len; i++) {
        struct step *step = job->steps->pdata[i];
        const char *program = step->runs || may_hide_mpi(step) ? NULL : program_with_mpi(step);
        if (!program)
            continue;
        struct part_gap gap = {.gap = GAP_STATIC_MPI};
        g_strlcpy(gap.detail, program, sizeof gap.detail);
        g_array_append_val(step->gaps, gap);
        step->is_notable = true;
    }
}

static double unnamed_samples(const struct profile *profile)
{
    double samples = 0;
    for (guint i = 0; i < profile->functions->values->len; i++) {
        const struct hot_function *function = profile->functions->values->pdata[i];
        if (function->frame.flags & FRAME_UNNAMED)
            samples += function->samples - function->samples_as[KIND_MPI];
    }
    return samples;
}

/* Light samples in the kernel have no stack. They are MPI's as far as its polling explains them. */
static double samples_in_mpi(const struct profile *profile)
{
    double in_kernel = 0;
    double polling = 0;
    for (guint i = 0; i < profile->functions->values->len; i++) {
        const struct hot_function *function = profile->functions->values->pdata[i];
        if (function->frame.flags & FRAME_KERNEL)
            in_kernel += function->samples_as[KIND_KERNEL];
        else if (name_is_listed_exactly(POLLING_FUNCTIONS, function->frame.function))
            polling += function->samples_as[KIND_MPI];
    }
    return profile->samples_as[KIND_MPI] + MIN(in_kernel, MOST_KERNEL_FACTOR * polling);
}

double sampled_mpi_share(const struct run *run)
{
    const struct step *step = run->steps->pdata[0];
    if (run->key ||
        !(gaps_have(step->gaps, GAP_STATIC_MPI) || gaps_have(step->gaps, GAP_OTHER_RELEASE)))
        return NAN;
    const struct profile *profile = profile_of_run(run);
    if (!profile)
        return NAN;
    double all = profile->root.total_samples;
    double taken = profile->light_samples > 0 ? profile->light_samples : all;
    bool has_names = program_with_mpi(step) || unnamed_samples(profile) <= MOST_UNNAMED_SHARE * all;
    return taken >= LEAST_SAMPLES && has_names ? samples_in_mpi(profile) / all : NAN;
}
