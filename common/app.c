#include "common/app.h"

#include <stdbool.h>
#include <stdio.h>
#include <string.h>

/* Lists have a space before and after each entry. */
static const struct runner {
    const char *names;         /* without a version at the end */
    const char *value_options; /* those whose value is the next word */
    int operands;              /* that come before the program */
    const char *code_options;  /* an interpreter's: the program is on the command line */
} runners[] = {
    {" env ", " -u --unset -C --chdir ", 0, NULL},
    {" numactl ", " -C --physcpubind -N --cpunodebind -m --membind -i --interleave -p --preferred ",
     0, NULL},
    {" taskset chrt ", "", 1, NULL},
    {" timeout ", " -s --signal -k --kill-after ", 1, NULL},
    {" nice ionice nohup setsid stdbuf shifter ", " -n -c -i -o -e ", 0, NULL},
    {" time ", " -o --output -f --format ", 0, NULL},
    {" apptainer singularity ",
     " -B --bind --mount --env --env-file -H --home --pwd --cwd -o --overlay -W --workdir ", 2,
     NULL},
    {" ch-run ", " -b --bind -c --cd ", 1, NULL},
    {" conda mamba micromamba uv poetry pixi ", " -n --name -p --prefix -e --with ", 1, NULL},
    {" python pypy ipython mpi4py ", " -W -X -rc ", 0, " -c "},
    {" sh bash dash ksh zsh csh tcsh ", " -o -O ", 0, " -c -lc -ec -xc -uc -euc -s "},
    {" perl ruby node lua Rscript R octave ", " -I -r ", 0, " -e -E -ne -pe -le --eval "},
    {" julia ", " -t --threads -p --procs -J --sysimage ", 0, " -e -E --eval "},
    {" java ", " -cp -classpath --class-path -p --module-path ", 0, ""},
};

static bool is_listed(const char *list, const char *word, size_t length)
{
    for (const char *next = list; (next = strchr(next, ' ')); next++) {
        if (length && strncmp(next + 1, word, length) == 0 && next[length + 1] == ' ')
            return true;
    }
    return false;
}

static const char *base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash && slash[1] ? slash + 1 : path;
}

static const struct runner *runner_named(const char *name)
{
    size_t length = strlen(name);
    while (length && strchr("0123456789.", name[length - 1]))
        length--;
    for (size_t i = 0; i < sizeof runners / sizeof *runners; i++) {
        if (is_listed(runners[i].names, name, length))
            return &runners[i];
    }
    return NULL;
}

static const char *next_word(const char *word)
{
    return *word ? word + strlen(word) + 1 : word;
}

/* The word that names what the runner runs, or NULL. A container image may be all that is given. */
static const char *program_of(const struct runner *runner, const char *word)
{
    const char *image = NULL;
    int operands = runner->operands;
    for (word = next_word(word); *word; word = next_word(word)) {
        if (runner->code_options && is_listed(runner->code_options, word, strlen(word)))
            return NULL;
        if (runner->code_options && strncmp(word, "--file=", strlen("--file=")) == 0)
            return word + strlen("--file=");
        if (is_listed(runner->value_options, word, strlen(word)))
            word = next_word(word);
        else if (*word == '-' || strchr(word, '='))
            continue;
        else if (operands-- == 0)
            return word;
        else if (runner->operands == 2 && operands == 0)
            image = word;
    }
    return image;
}

void app_name(const char *given, const char *words, char *app, size_t size)
{
    const char *word = words;
    for (const struct runner *runner; (runner = runner_named(base_name(word)));) {
        const char *program = program_of(runner, word);
        if (!program)
            break;
        word = program;
    }
    snprintf(app, size, "%s", given && *given ? given : base_name(word));
}
