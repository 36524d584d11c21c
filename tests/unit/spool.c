#include <stdbool.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runner/root/spool.h"
#include "tests/unit/fixtures.h"

static char job_spool[PATH_MAX];

static int create(struct error *err)
{
    g_autofree char *here = g_get_current_dir();
    g_autofree char *spool_dir = g_build_filename(here, "var/spool", NULL);
    ck_assert_int_eq(spool_path(job_spool, spool_dir, "n1", 42, err), 0);
    return spool_create(job_spool, &(struct identity){.uid = geteuid(), .gid = getegid()}, 0, err);
}

static unsigned mode_of(const char *path)
{
    struct stat status;
    ck_assert_int_eq(stat(path, &status), 0);
    return status.st_mode & 07777;
}

START_TEST(the_spool_is_made_whatever_the_umask_and_may_be_made_again)
{
    struct error err;
    umask(077);
    ck_assert_int_eq(create(&err), 0);
    ck_assert_int_eq(create(&err), 0);
    ck_assert_uint_eq(mode_of("var/spool/n1/42"), 0711);
    ck_assert_uint_eq(mode_of("var/spool/n1/42/user"), 0700);
}
END_TEST

/* Folder, its mode, and whether that is safe. */
static const struct {
    const char *path;
    mode_t mode;
    bool safe;
} permissions[] = {
    {"var", 01777, true},
    {"var", 0777, false},
    {"var/spool", 0775, false},
    {"var/spool/n1", 01777, false},
};

START_TEST(a_path_that_others_could_change_is_refused)
{
    struct error err = {""};
    umask(022);
    g_mkdir_with_parents(permissions[_i].path, 0755);
    chmod(permissions[_i].path, permissions[_i].mode);
    ck_assert_int_eq(create(&err), permissions[_i].safe ? 0 : -1);
    ck_assert(permissions[_i].safe || strstr(err.text, "other users can write to it"));
}
END_TEST

START_TEST(a_file_in_the_path_is_refused)
{
    struct error err;
    write_bytes("var", "", 0);
    ck_assert_int_eq(create(&err), -1);
    assert_contains(err.text, "var: it is not a folder");
}
END_TEST

START_TEST(another_users_leftover_is_refused)
{
    struct error err;
    ck_assert_int_eq(create(&err), 0);
    ck_assert_int_eq(spool_create(job_spool, &(struct identity){.uid = geteuid() + 1}, 0, &err),
                     -1);
    assert_contains(err.text, "left over from another user's job");
}
END_TEST

START_TEST(a_spool_in_use_cannot_be_locked_alone)
{
    struct error err;
    ck_assert_int_eq(create(&err), 0);
    int step = spool_lock(job_spool, false);
    ck_assert_int_eq(spool_lock(job_spool, true), -1);
    close(step);
    ck_assert_int_ge(spool_lock(job_spool, true), 0);
}
END_TEST

START_TEST(root_removes_a_spool_of_any_depth_and_follows_no_link)
{
    struct error err;
    ck_assert_int_eq(create(&err), 0);
    g_autofree char *here = g_get_current_dir();
    mkdir("outside", 0700);
    write_bytes("outside/file", "", 0);
    g_autofree char *outside = g_build_filename(here, "outside", NULL);
    ck_assert_int_eq(chdir("var/spool/n1/42/user"), 0);
    for (int depth = 0; depth < PATH_MAX; depth++) {
        ck_assert_int_eq(symlink(outside, "link") | mkfifo("fifo", 0600), 0);
        ck_assert_int_eq(mkdir("deeper", 0700), 0);
        ck_assert_int_eq(chdir("deeper"), 0);
    }
    ck_assert_int_eq(chdir(here), 0);
    ck_assert_int_eq(spool_retire(job_spool, &err), 0);
    ck_assert_int_ne(access("var/spool/n1/42", F_OK), 0);
    ck_assert_int_eq(spool_remove(job_spool, 100, &err), 0);
    ck_assert_int_eq(rmdir("var/spool/n1"), 0);
    ck_assert_int_eq(access("outside/file", F_OK), 0);
}
END_TEST

void add_spool_tests(TCase *tests)
{
    tcase_add_test(tests, the_spool_is_made_whatever_the_umask_and_may_be_made_again);
    tcase_add_loop_test(tests, a_path_that_others_could_change_is_refused, 0, ROWS(permissions));
    tcase_add_test(tests, a_file_in_the_path_is_refused);
    tcase_add_test(tests, another_users_leftover_is_refused);
    tcase_add_test(tests, a_spool_in_use_cannot_be_locked_alone);
    tcase_add_test(tests, root_removes_a_spool_of_any_depth_and_follows_no_link);
}
