/* Apptainer and SingularityCE. Only from inside can we see an image's C library, and the LD_PRELOAD
 * that its scripts and the user's options lead to. So a third mount adds apptainer.sh to those
 * scripts, and that sets the preload. */
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

#include "common/environment.h"
#include "common/preload.h"
#include "formats/record.h"
#include "injector/containers/runtimes.h"
#include "injector/containers/words.h"

#define SCRIPT "/apptainer.sh"
#define SCRIPTS_FOLDER "/.singularity.d/env"

/* The scripts run in the order of their names. */
#define INNER_SCRIPT SCRIPTS_FOLDER "/zz-jobprof.sh"

/* The options under which our mounts are known to work. Any other is a doubt. */
#define QUIET_OPTIONS " -q --quiet -s --silent --nocolor "
#define PLAIN_OPTIONS                                                                              \
    " -c --contain -C --containall -e --cleanenv --compat --no-eval --no-home --no-init "          \
    "--no-privs "                                                                                  \
    "--no-umask --no-pid -p --pid -i --ipc --uts -n --net -u --userns --unsquash --underlay "      \
    "--writable-tmpfs --nv --nvccli --rocm --no-nv --no-rocm --intel-hpu --sharens "               \
    "--disable-cache "                                                                             \
    "--no-https --keep-privs --allow-setuid --oom-kill-disable --no-oci "
#define VALUE_OPTIONS                                                                              \
    " -B --bind --mount -H --home -o --overlay -S --scratch -W --workdir --pwd --cwd --env "       \
    "--env-file --no-env --no-mount --app --hostname --network --network-args --netns-path --dns " \
    "--fusemount --pem-path --authfile --add-caps --drop-caps --apply-cgroups --cpus "             \
    "--cpu-shares "                                                                                \
    "--cpuset-cpus --cpuset-mems --memory --memory-reservation --memory-swap --pids-limit "        \
    "--blkio-weight --blkio-weight-device --shell --tmpdir "

/* Each takes the variables of the other too. */
static const char *const prefixes[] = {"APPTAINER", "SINGULARITY"};

static const char *variable_of(struct entry *entry, size_t prefix, const char *name)
{
    const char *value = getenv(entry_format(entry, "%s_%s", prefixes[prefix], name));
    return value && *value ? value : NULL;
}

/* Our script's place has to be the image's own. */
static bool take_binds(struct entry *entry, const char *list)
{
    char *rest = list ? entry_format(entry, "%s", list) : NULL;
    for (const char *path; (path = strsep(&rest, ",:="));) {
        size_t length = strlen(path);
        length -= length > 1 && path[length - 1] == '/';
        if (strncmp(path, USUAL_FOLDER, strlen(USUAL_FOLDER)) == 0 ||
            (length > 1 && strncmp(path, SCRIPTS_FOLDER, length) == 0))
            return entry_refuse(entry, GAP_CONTAINER_OPTION, "with a bind over its own scripts");
    }
    entry_note_binds(entry, list);
    return true;
}

/* Turns type=bind,src=A,dst=B into A:B. */
static const char *bind_of_mount(struct entry *entry, const char *mount)
{
    const char *outside = "";
    const char *inside = "";
    char *rest = entry_format(entry, "%s", mount ? mount : "");
    for (char *value; (value = strsep(&rest, ","));) {
        const char *key = strsep(&value, "=");
        if (value && is_listed(" src source ", key))
            outside = value;
        else if (value && is_listed(" dst destination ", key))
            inside = value;
    }
    return entry_format(entry, "%s:%s", outside, inside);
}

static bool take_variables(struct entry *entry)
{
    static const char *const doubtful[] = {"WRITABLE",    "FAKEROOT", "SECURITY", "OCI",
                                           "CONFIG_FILE", "DEBUG",    "VERBOSE"};
    for (size_t prefix = 0; prefix < sizeof prefixes / sizeof *prefixes; prefix++) {
        for (size_t i = 0; i < sizeof doubtful / sizeof *doubtful; i++) {
            if (variable_of(entry, prefix, doubtful[i]))
                return entry_refuse(
                    entry, GAP_CONTAINER_OPTION,
                    entry_format(entry, "with %s_%s", prefixes[prefix], doubtful[i]));
        }
        if (!take_binds(entry, variable_of(entry, prefix, "BIND")) ||
            !take_binds(entry, variable_of(entry, prefix, "BINDPATH")) ||
            !take_binds(entry, bind_of_mount(entry, variable_of(entry, prefix, "MOUNT"))))
            return false;
    }
    return true;
}

/* The words are those after the subcommand. */
static bool take_options(struct entry *entry, char **words)
{
    struct options options = {.next = words, .with_value = VALUE_OPTIONS};
    while (options_next(&options)) {
        if (!is_listed(PLAIN_OPTIONS VALUE_OPTIONS, options.name))
            return entry_refuse(entry, GAP_CONTAINER_OPTION, options.name);
        if ((is_listed(" -B --bind -S --scratch ", options.name) &&
             !take_binds(entry, options.value)) ||
            (is_listed(" --mount ", options.name) &&
             !take_binds(entry, bind_of_mount(entry, options.value))))
            return false;
    }
    const char *image = *options.next;
    if (!image)
        return false;
    if (strncmp(image, "instance://", strlen("instance://")) == 0)
        return entry_refuse(entry, GAP_CONTAINER_OPTION, "with an instance");
    entry_note_mount(entry, "/", image);
    return true;
}

static bool is_setting(const char *line, const char *key, const char *value)
{
    line += strspn(line, " \t");
    if (strncasecmp(line, key, strlen(key)) != 0)
        return false;
    line += strlen(key);
    return strncasecmp(line + strspn(line, " \t="), value, strlen(value)) == 0;
}

/* The image lacks our folders. An overlay can make them, but may turn out to be impossible, and the
 * underlay is what always can. */
static bool allows_our_mounts(struct entry *entry, const char *prefix)
{
    FILE *file =
        fopen(entry_format(entry, "%s/etc/%s/%s.conf", strcmp(prefix, "/usr") == 0 ? "" : prefix,
                           entry->runtime, entry->runtime),
              "re");
    if (!file)
        return false;
    bool allows = true;
    for (char line[256]; allows && fgets(line, sizeof line, file);)
        allows = !is_setting(line, "user bind control", "no") &&
                 !is_setting(line, "enable underlay", "no") && !is_setting(line, "oci mode", "yes");
    fclose(file);
    return allows;
}

/* The install's, if the program is in its bin. */
static const char *prefix_of(struct entry *entry, const char *program)
{
    char *prefix = entry_format(entry, "%s", program);
    for (int i = 0; i < 2 && strrchr(prefix, '/'); i++)
        *strrchr(prefix, '/') = '\0';
    return prefix;
}

/* A variable gets past --cleanenv under a prefix. The runtime may then expand it as a shell would,
 * so the preload, which has a dollar sign, goes in pieces. */
static bool list_variables(struct entry *entry, char **list)
{
    const char *prefix = prefixes[strcmp(entry->runtime, "apptainer") != 0];
    for (char **variable = entry->variables; *variable; variable++) {
        if (strpbrk(*variable, "$`\"\\"))
            return false;
        *list++ = entry_format(entry, "%sENV_%s", prefix, *variable);
    }
    *list++ = entry_format(entry, "%sENV_JOBPROF_ENTRY_FOLDER=%s" PRELOAD_FOLDER, prefix,
                           entry->inner_library_dir);
    *list++ = entry_format(entry, "%sENV_JOBPROF_ENTRY_LIBRARIES=%s", prefix, entry->libraries);
    *list++ = entry_format(entry, "%sENV_JOBPROF_ENTRY_RUNTIME=%s", prefix, entry->runtime);
    *list++ = entry_format(entry, "%sENV_JOBPROF_ENTRY_LOADER=" GLIBC_LOADER, prefix);
    *list++ = entry_format(entry, "%sENV_JOBPROF_ENTRY_OLD_LOADERS=" OLD_LOADERS, prefix);
    *list++ = entry_format(
        entry, "%sENV_JOBPROF_ENTRY_NOTES=%s/" GAP_PREFIX "%d %s/" GAP_PREFIX "%d", prefix,
        entry->inner_spool, GAP_CONTAINER, entry->inner_spool, GAP_CONTAINER_LIBC);
    *list = NULL;
    return true;
}

static void drop_our_preload(void)
{
    char *preload = getenv("LD_PRELOAD");
    if (!preload)
        return;
    preload_remove(preload);
    if (!*preload)
        unsetenv("LD_PRELOAD");
}

static void enter(struct entry *entry, const struct runtime *runtime, int position)
{
    char *variables[2 * MAX_ENTRY_VARIABLES];
    const char *prefix = prefix_of(entry, runtime->program);
    const char *script = entry_format(entry, "%s" SCRIPT, entry->library_dir);
    entry_note_unsquashfs(
        entry, entry_format(entry, "%s/libexec/%s/bin:%s/bin", prefix, entry->runtime, prefix));
    entry_settle(entry, USUAL_FOLDER INNER_SPOOL, USUAL_FOLDER INNER_LIBRARIES, getpid());
    char *binds =
        entry_format(entry, "--bind=%s:%s,%s:%s:ro,%s:" INNER_SCRIPT ":ro", entry->spool,
                     entry->inner_spool, entry->library_dir, entry->inner_library_dir, script);
    if (allows_our_mounts(entry, prefix) && access(script, R_OK) == 0 &&
        list_variables(entry, variables) && !entry->lacks_memory) {
        drop_our_preload();
        start_anew(runtime->program, runtime->argv, position, (char *[]){binds, NULL}, variables);
    }
    entry_refuse(entry, GAP_CONTAINER_MOUNT, NULL);
}

void start_apptainer(const struct runtime *runtime)
{
    struct entry entry;
    struct options options = {.next = runtime->argv + 1, .with_value = " -c --config "};
    char doubt[OPTION_NAME_SIZE] = "";
    while (options_next(&options)) {
        if (!is_listed(QUIET_OPTIONS, options.name))
            memcpy(doubt, options.name, sizeof doubt);
    }
    const char *command = *options.next;
    /* The others, such as pull and build, run none of the user's programs. */
    if (!command || !is_listed(" exec run shell test instance ", command) ||
        !entry_begin(&entry, runtime->name, runtime->library_dir))
        return;
    if (doubt[0] || strcmp(command, "instance") == 0)
        entry_refuse(&entry, GAP_CONTAINER_OPTION, doubt[0] ? doubt : "with an instance");
    else if (take_options(&entry, options.next + 1) && take_variables(&entry))
        enter(&entry, runtime, (int)(options.next + 1 - runtime->argv));
}
