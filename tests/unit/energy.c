#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <sys/stat.h>
#include <unistd.h>

#include "collectors/energy/meter.h"
#include "formats/clock.h"
#include "tests/unit/tree.h"

#define ZONE(id) "sys/class/powercap/intel-rapl" id
#define CHIP(number) "sys/class/hwmon/hwmon" #number
#define CRAY "sys/cray/pm_counters"
#define PMU "sys/bus/event_source/devices/power"
#define NOBODY 65534

static struct energy_meter *meter;

static void set_joules(const char *zone, int joules)
{
    tree_put(zone, "energy_uj", "%d000000", joules);
}

/* It wraps at 1000 J. */
static void add_zone(const char *zone, const char *name, int joules)
{
    tree_put(zone, "name", "%s", name);
    tree_put(zone, "max_energy_range_uj", "1000000000");
    set_joules(zone, joules);
}

/* Software event 0 is cpu-clock, in nanoseconds: a package of 2 W and DRAM of 0.5 W for each CPU.
 */
static void add_power_pmu(const char *cpus)
{
    tree_put(PMU, "type", "1");
    tree_put(PMU, "cpumask", "%s", cpus);
    tree_put(PMU, "events/energy-pkg", "event=0x00");
    tree_put(PMU, "events/energy-pkg.scale", "2e-9");
    tree_put(PMU, "events/energy-ram", "event=0x00");
    tree_put(PMU, "events/energy-ram.scale", "5.0e-10");
}

static void start(void)
{
    struct error err = {""};
    meter = energy_meter_open(".", SECONDS(100), &err);
    ck_assert_msg(meter, "%s", err.text);
}

static struct part_energy poll_after(int seconds)
{
    struct part_energy energy;
    energy_meter_poll(meter, SECONDS(100 + seconds));
    energy_meter_read(meter, &energy);
    return energy;
}

static void assert_refused(int expected_errno, const char *text)
{
    struct error err;
    struct energy_meter *refused = energy_meter_open(".", 0, &err);
    int failure = errno;
    ck_assert_ptr_null(refused);
    ck_assert_int_eq(failure, expected_errno);
    ck_assert_str_eq(err.text, text);
}

START_TEST(packages_and_dies_add_up_and_what_overlaps_them_does_not)
{
    const char *const zones[][2] = {
        {ZONE(":0"), "package-0-die-0"}, {ZONE(":1"), "package-0-die-1"},
        {ZONE(":a"), "package-1"},       {ZONE(":0:2"), "dram"},
        {ZONE(":a:0"), "dram"},          {ZONE(":0:0"), "core"},
        {ZONE(":0:1"), "uncore"},        {ZONE(":2"), "psys"},
        {ZONE("-mmio:0"), "package-0"},  {ZONE("-mmio:0:0"), "dram"},
    };
    for (int i = 0; i < ROWS(zones); i++)
        add_zone(zones[i][0], zones[i][1], 7);
    start();
    for (int i = 0; i < ROWS(zones); i++)
        set_joules(zones[i][0], 7 + (1 << i));
    struct part_energy energy = poll_after(10);
    assert_near(energy.package_j, 1 + 2 + 4);
    assert_near(energy.dram_j, 8 + 16);
    ck_assert_double_nan(energy.node_j);
    ck_assert_uint_eq(energy.elapsed_ns, SECONDS(10));
    ck_assert_str_eq(energy.sources, "powercap");
}
END_TEST

START_TEST(any_number_of_wraps_is_counted)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(_i);
    uint64_t range_uj = (uint64_t)g_rand_double_range(random, 1e6, 262143328850.0);
    uint64_t first_uj = (uint64_t)(g_rand_double(random) * (double)range_uj);
    add_zone(ZONE(":0"), "package-0", 0);
    tree_put(ZONE(":0"), "max_energy_range_uj", "%" PRIu64, range_uj);
    tree_put(ZONE(":0"), "energy_uj", "%" PRIu64, first_uj);
    start();
    uint64_t used_uj = 0;
    for (int second = 1; second <= 100; second++) {
        used_uj += 1 + (uint64_t)(g_rand_double(random) * (double)(range_uj - 2));
        tree_put(ZONE(":0"), "energy_uj", "%" PRIu64, (first_uj + used_uj) % range_uj);
        assert_near(poll_after(second).package_j, (double)used_uj / 1e6);
    }
    ck_assert_uint_gt(used_uj / range_uj, 30);
}
END_TEST

START_TEST(a_domain_with_a_counter_that_stands_still_is_not_measured)
{
    add_zone(ZONE(":0"), "package-0", 5);
    add_zone(ZONE(":1"), "package-1", 5);
    add_zone(ZONE(":0:0"), "dram", 0);
    start();
    set_joules(ZONE(":0"), 50);
    struct part_energy energy = poll_after(10);
    ck_assert_double_nan(energy.package_j);
    ck_assert_double_nan(energy.dram_j);
}
END_TEST

START_TEST(a_short_outage_is_made_up_for_and_a_long_one_is_not)
{
    add_zone(ZONE(":0"), "package-0", 900);
    start();
    set_joules(ZONE(":0"), 950);
    assert_near(poll_after(5).package_j, 50);
    tree_put(ZONE(":0"), "energy_uj", "garbled");
    ck_assert_double_nan(poll_after(10).package_j);
    set_joules(ZONE(":0"), 100);
    assert_near(poll_after(20).package_j, 200);
    tree_put(ZONE(":0"), "energy_uj", "garbled");
    poll_after(30);
    set_joules(ZONE(":0"), 300);
    ck_assert_double_nan(poll_after(600).package_j);
}
END_TEST

START_TEST(a_zone_that_cannot_be_opened_spoils_only_its_domain)
{
    add_zone(ZONE(":0"), "package-0", 0);
    add_zone(ZONE(":0:0"), "dram", 0);
    tree_put(ZONE(":1:0"), "name", "dram");
    start();
    set_joules(ZONE(":0"), 30);
    set_joules(ZONE(":0:0"), 3);
    struct part_energy energy = poll_after(1);
    assert_near(energy.package_j, 30);
    ck_assert_double_nan(energy.dram_j);
}
END_TEST

START_TEST(polls_open_nothing_and_closing_leaves_nothing_open)
{
    add_zone(ZONE(":0"), "package-0", 0);
    int first_free = dup(STDERR_FILENO);
    close(first_free);
    start();
    set_joules(ZONE(":0"), 30);
    ck_assert_int_eq(rename("sys", "gone"), 0);
    assert_near(poll_after(1).package_j, 30);
    energy_meter_close(meter);
    ck_assert_int_eq(dup(STDERR_FILENO), first_free);
}
END_TEST

START_TEST(crays_counter_goes_before_a_power_meter_and_a_reset_spoils_it)
{
    add_zone(ZONE(":0"), "package-0", 0);
    add_power_pmu("0");
    tree_put(CRAY, "energy", "5000 J 1700000000000000 us");
    tree_put(CHIP(0), "name", "power_meter");
    tree_put(CHIP(0), "power1_average", "1000000");
    start();
    tree_put(CRAY, "energy", "9500 J 1700000010000000 us");
    struct part_energy energy = poll_after(10);
    assert_near(energy.node_j, 4500);
    ck_assert_str_eq(energy.sources, "powercap, pm_counters");
    tree_put(CRAY, "energy", "20 J 1700000020000000 us");
    ck_assert_double_nan(poll_after(20).node_j);
}
END_TEST

static const char *const meter_folders[] = {CHIP(2), CHIP(2) "/device"};

START_TEST(a_power_meters_watts_are_integrated_and_other_chips_are_not)
{
    tree_put(CHIP(0), "name", "amdgpu");
    tree_put(CHIP(0), "power1_average", "77000000");
    tree_put(CHIP(1), "name", "amd_energy");
    tree_put(CHIP(1), "energy1_input", "1");
    tree_put(meter_folders[_i], "name", "power_meter");
    tree_put(meter_folders[_i], "power1_average", "100000000");
    start();
    tree_put(meter_folders[_i], "power1_average", "300000000");
    poll_after(2);
    tree_put(meter_folders[_i], "power1_average", "500000000");
    struct part_energy energy = poll_after(12);
    assert_near(energy.node_j, 2 * 300 + 10 * 500);
    ck_assert_double_nan(energy.package_j);
    ck_assert_str_eq(energy.sources, "hwmon");
}
END_TEST

START_TEST(a_power_meters_energy_goes_before_its_watts)
{
    tree_put(CHIP(0), "name", "power_meter");
    tree_put(CHIP(0), "power1_average", "1000000");
    tree_put(CHIP(0), "energy1_input", "2000000");
    start();
    tree_put(CHIP(0), "energy1_input", "44500000");
    assert_near(poll_after(1).node_j, 42.5);
}
END_TEST

START_TEST(several_power_meters_are_no_source)
{
    tree_put(CHIP(0), "name", "power_meter");
    tree_put(CHIP(0), "power1_average", "1000000");
    tree_put(CHIP(1), "name", "power_meter");
    tree_put(CHIP(1), "power1_average", "1000000");
    assert_refused(ENOENT, "no RAPL, Cray pm_counters or ACPI power meter");
}
END_TEST

START_TEST(a_source_that_is_closed_or_mute_is_named)
{
    add_zone(ZONE(":0"), "package-0", 0);
    tree_put(ZONE(":0"), "energy_uj", "garbled");
    assert_refused(ENODATA, "cannot read energy from powercap: No data available");
    ck_assert_int_eq(chmod(ZONE(":0") "/energy_uj", 0), 0);
    ck_assert_int_eq(chmod(".", 0755), 0);
    uid_t user = geteuid();
    ck_assert_int_eq(seteuid(user == 0 ? NOBODY : user), 0);
    assert_refused(EACCES, "cannot read energy from powercap: Permission denied");
    ck_assert_int_eq(seteuid(user), 0);
}
END_TEST

START_TEST(perf_counts_on_each_cpu_of_the_mask_if_it_may)
{
    int cpus = sysconf(_SC_NPROCESSORS_ONLN) > 1 ? 2 : 1;
    add_power_pmu(cpus == 2 ? "0-1" : "0");
    struct error err;
    uint64_t before_ns = clock_ns(CLOCK_MONOTONIC);
    meter = energy_meter_open(".", 0, &err);
    if (!meter) {
        /* An emulator may lack the system call. */
        if (!g_str_has_suffix(err.text, "from perf: Function not implemented"))
            ck_assert_str_eq(err.text, "cannot read energy from perf: Permission denied");
        return;
    }
    g_usleep(G_USEC_PER_SEC / 10);
    struct part_energy energy = poll_after(1);
    double at_most_s = (double)(clock_ns(CLOCK_MONOTONIC) - before_ns) / 1e9;
    /* perf's clock is not quite the monotonic one. */
    ck_assert_double_ge(energy.package_j, 0.95 * cpus * 2 * 0.1);
    ck_assert_double_le(energy.package_j, 1.05 * cpus * 2 * at_most_s);
    ck_assert_double_ge(energy.dram_j, 0.95 * cpus * 0.5 * 0.1);
    ck_assert_double_le(energy.dram_j, 1.05 * cpus * 0.5 * at_most_s);
    ck_assert_str_eq(energy.sources, "perf");
}
END_TEST

void add_energy_tests(TCase *tests)
{
    tcase_add_test(tests, packages_and_dies_add_up_and_what_overlaps_them_does_not);
    tcase_add_loop_test(tests, any_number_of_wraps_is_counted, 0, 20);
    tcase_add_test(tests, a_domain_with_a_counter_that_stands_still_is_not_measured);
    tcase_add_test(tests, a_short_outage_is_made_up_for_and_a_long_one_is_not);
    tcase_add_test(tests, a_zone_that_cannot_be_opened_spoils_only_its_domain);
    tcase_add_test(tests, polls_open_nothing_and_closing_leaves_nothing_open);
    tcase_add_test(tests, crays_counter_goes_before_a_power_meter_and_a_reset_spoils_it);
    tcase_add_loop_test(tests, a_power_meters_watts_are_integrated_and_other_chips_are_not, 0,
                        ROWS(meter_folders));
    tcase_add_test(tests, a_power_meters_energy_goes_before_its_watts);
    tcase_add_test(tests, several_power_meters_are_no_source);
    tcase_add_test(tests, a_source_that_is_closed_or_mute_is_named);
    tcase_add_test(tests, perf_counts_on_each_cpu_of_the_mask_if_it_may);
}
