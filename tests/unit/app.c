#include "common/app.h"
#include "tests/unit/fixtures.h"

static const char *const commands[][2] = {
    {"/opt/bin/lmp -in melt", "lmp"},
    {"python3.11 -u -W ignore /home/u/train.py --epochs 3", "train.py"},
    {"python -m torch.distributed.run x", "torch.distributed.run"},
    {"python3 -m mpi4py solve.py", "solve.py"},
    {"python3 -c print(secret)", "python3"},
    {"python3", "python3"},
    {"env -u A B=c numactl -C 0-3 --membind=0 ./solver -n 2", "solver"},
    {"taskset -c 0,1 timeout -s KILL 5m nice -n 5 gmx mdrun", "gmx"},
    {"apptainer exec --nv -B /data image.sif python fit.py", "fit.py"},
    {"singularity run /images/fit.sif", "fit.sif"},
    {"ch-run -b /data /images/fit -- Rscript --vanilla fit.R", "fit.R"},
    {"conda run -n science julia -t 4 model.jl", "model.jl"},
    {"bash -e run.sh", "run.sh"},
    {"sh -c secret", "sh"},
    {"java -Xmx4g -jar tool.jar", "tool.jar"},
    {"java -cp lib org.Main", "org.Main"},
    {"R --no-save --file=fit.R", "fit.R"},
    {"env -u", "env"},
};

START_TEST(an_app_is_seen_through_launchers_and_interpreters)
{
    char words[128] = "";
    char app[64];
    g_strlcpy(words, commands[_i][0], sizeof words - 1);
    g_strdelimit(words, " ", '\0');
    app_name("", words, app, sizeof app);
    ck_assert_str_eq(app, commands[_i][1]);
    app_name("my name", words, app, sizeof app);
    ck_assert_str_eq(app, "my name");
}
END_TEST

void add_app_tests(TCase *tests)
{
    tcase_add_loop_test(tests, an_app_is_seen_through_launchers_and_interpreters, 0,
                        ROWS(commands));
}
