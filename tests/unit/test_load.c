#include <ftw.h>
#include <glib.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>
#include <unistd.h>

#include <cmocka.h>

#include "base/units.h"
#include "collect/idle.h"
#include "collect/quotas.h"

#define RUNNING "7 (a) b) R 1 7 7 0 -1 4194304 0 0\n"
#define EXITING "7 (a) b) R 1 7 7 0 -1 4194308 0 0\n"
#define UNIFIED_MOUNT "30 20 0:26 / groups rw shared:4 - cgroup2 cgroup2 rw\n"

/* Each test works in a folder of its own. */
static int enter_folder(void **state)
{
    *state = g_dir_make_tmp("weft-load-XXXXXX", NULL);
    return chdir(*state);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status;
    (void)type;
    (void)walk;
    return remove(path);
}

static int remove_tree(const char *path)
{
    return nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static int remove_folder(void **state)
{
    g_autofree char *folder = *state;
    return remove_tree(folder);
}

static void put(const char *path, const char *text)
{
    g_autofree char *folder = g_path_get_dirname(path);
    g_mkdir_with_parents(folder, 0700);
    assert_true(g_file_set_contents(path, text, -1, NULL));
}

static struct quotas *start(const char *mounts, const char *groups)
{
    put("proc/self/mountinfo", mounts);
    put("proc/7/cgroup", groups);
    put("proc/7/stat", RUNNING);
    return quotas_create("proc");
}

static void assert_quotas(struct quotas *quotas, uint64_t throttled_ns, uint32_t quota_millicpus)
{
    struct load_totals totals;
    quotas_measure(quotas, (pid_t[]){7, 8}, 2, &totals);
    assert_int_equal(totals.throttled_ns, throttled_ns);
    assert_int_equal(totals.quota_millicpus, quota_millicpus);
}

static void a_shared_ancestor_counts_once(void **state)
{
    (void)state;
    struct quotas *quotas = start(UNIFIED_MOUNT, "0::/pod/a\n");
    put("proc/8/cgroup", "0::/pod/b\n");
    put("proc/8/stat", RUNNING);
    put("groups/pod/a/cpu.max", "max 100000\n");
    put("groups/pod/b/cpu.max", "200000 100000\n");
    put("groups/pod/cpu.max", "75000 50000\n");
    put("groups/pod/cpu.stat", "usage_usec 1\nthrottled_usec 500\n");
    assert_quotas(quotas, 0, 1500);
    put("groups/pod/cpu.stat", "usage_usec 1\nthrottled_usec 530\n");
    assert_quotas(quotas, 30 * NS_PER_US, 1500);
    quotas_destroy(quotas);
}

static void a_process_is_followed_into_another_group(void **state)
{
    (void)state;
    struct quotas *quotas = start(UNIFIED_MOUNT, "0::/old\n");
    put("groups/old/cpu.max", "10000 100000\n");
    put("groups/old/cpu.stat", "usage_usec 1\nthrottled_usec 0\n");
    put("groups/new/cpu.max", "50000 100000\n");
    put("groups/new/cpu.stat", "usage_usec 1\nthrottled_usec 100\n");
    assert_quotas(quotas, 0, 100);
    put("proc/7/cgroup", "0::/new\n");
    assert_quotas(quotas, 0, 500);
    put("groups/old/cpu.stat", "usage_usec 1\nthrottled_usec 900\n");
    put("groups/new/cpu.stat", "usage_usec 1\nthrottled_usec 101\n");
    assert_quotas(quotas, NS_PER_US, 500);
    quotas_destroy(quotas);
}

static void a_version_1_group_outlasts_its_process_and_its_folder(void **state)
{
    (void)state;
    struct quotas *quotas =
        start(UNIFIED_MOUNT "31 20 0:27 /box cpu\\040time rw - cgroup cgroup rw,cpu,cpuacct\n"
                            "32 20 0:28 / sets rw - cgroup cgroup rw,cpuset\n",
              "3:cpuset:/\n2:cpu,cpuacct:/box/job\n0::/\n");
    put("cpu time/cpu.cfs_quota_us", "-1\n");
    put("cpu time/job/cpu.cfs_quota_us", "25000\n");
    put("cpu time/job/cpu.cfs_period_us", "100000\n");
    put("cpu time/job/cpu.stat", "nr_periods 1\nthrottled_time 10\n");
    assert_quotas(quotas, 0, 250);
    put("proc/7/cgroup", "3:cpuset:/\n2:cpu,cpuacct:/\n0::/\n");
    put("proc/7/stat", EXITING);
    put("cpu time/job/cpu.stat", "nr_periods 1\nthrottled_time 17\n");
    assert_quotas(quotas, 7, 250);
    remove_tree("proc/7");
    remove_tree("cpu time/job");
    assert_quotas(quotas, 0, 250);
    quotas_destroy(quotas);
}

static void a_namespace_has_its_quota_at_the_root(void **state)
{
    (void)state;
    struct quotas *quotas = start(UNIFIED_MOUNT, "0::/\n");
    put("groups/cpu.max", "200000 100000\n");
    assert_quotas(quotas, 0, 2000);
    put("proc/7/cgroup", "0::/../outside\n");
    assert_quotas(quotas, 0, 0);
    quotas_destroy(quotas);
}

static void assert_idle(struct idle *idle, uint64_t now_ms, uint64_t idle_ms, uint64_t watched_ms)
{
    struct cpus cpus = {0};
    CPU_SET(1, cpus.sets);
    CPU_SET(2, cpus.sets);
    struct load_totals totals;
    idle_measure(idle, &cpus, now_ms * NS_PER_MS, &totals);
    assert_int_equal(totals.idle_ns, idle_ms * NS_PER_MS);
    assert_int_equal(totals.watched_ns, watched_ms * NS_PER_MS);
}

static void idle_time_is_of_allowed_cpus_that_are_online(void **state)
{
    (void)state;
    put("stat", "cpu  9 9 9 9 9\ncpu0 1 1 1 10 0 7\ncpu1 1 1 1 10 0 7\nintr 5\n");
    struct idle *idle = idle_create("stat", 0);
    put("stat", "cpu  9 9 9 9 9\ncpu0 1 1 1 19 0 7\ncpu1 5 1 1 12 1 9\ncpu2 1 1 1 50 0 7\n");
    assert_idle(idle, 100, 30, 100);
    /* A tick too many waits for the next interval. */
    put("stat", "cpu  9 9 9 9 9\ncpu1 5 1 1 23 1 9\ncpu2 1 1 1 60 0 7\n");
    assert_idle(idle, 200, 200, 200);
    put("stat", "cpu  9 9 9 9 9\ncpu1 5 1 1 23 0 9\ncpu2 1 1 1 60 0 7\n");
    assert_idle(idle, 300, 10, 200);
    idle_destroy(idle);
}

#define IN_FOLDER(test) cmocka_unit_test_setup_teardown(test, enter_folder, remove_folder)

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_FOLDER(a_shared_ancestor_counts_once),
        IN_FOLDER(a_process_is_followed_into_another_group),
        IN_FOLDER(a_version_1_group_outlasts_its_process_and_its_folder),
        IN_FOLDER(a_namespace_has_its_quota_at_the_root),
        IN_FOLDER(idle_time_is_of_allowed_cpus_that_are_online),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
