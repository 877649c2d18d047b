#include "collect/facilities.h"

#include <bpf/btf.h>
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "base/error.h"
#include "collect/collector.h"
#include "collect/kernel/loader.h"
#include "collect/machine.h"
#include "collect/perf_rings.h"
#include "collect/user/collector.h"
#include "collect/watchpoints.h"

#define USE_SUDO "sudo weft record -- COMMAND"
#define ALLOW_PERF "sudo sysctl kernel.perf_event_paranoid=2"

enum {
    /* Above this, Debian's and Ubuntu's kernels refuse perf events to all but root. */
    HIGHEST_USABLE_PARANOIA = 2,
    /* For each CPU: what any user may lock, and what a collector wants of `ulimit -l` beyond it. */
    FREE_RING_SIZE = 512 << 10,
    FURTHER_RING_SIZE = 256 << 10,
    /* A large server has this many. */
    THREADS_TO_ATTACH = 1000,
    /* Enough instructions for any counter to move. */
    COUNTED_WRITES = 1000,
};

enum yama_scope {
    YAMA_DESCENDANTS_ONLY = 1,
    YAMA_NOBODY = 3,
};

G_GNUC_PRINTF(3, 4)
static struct facility judge(enum facility_verdict verdict, const char *remedy, const char *format,
                             ...)
{
    va_list arguments;
    va_start(arguments, format);
    struct facility facility = {NULL, verdict, g_strdup_vprintf(format, arguments),
                                g_strdup(remedy)};
    va_end(arguments);
    return facility;
}

static bool has_kernel_types(void)
{
    libbpf_set_print(NULL);
    struct btf *types = btf__parse_raw(KERNEL_TYPES_PATH);
    bool is_read = types;
    btf__free(types);
    return is_read;
}

static struct facility try_btf(void)
{
    if (has_kernel_types())
        return judge(FACILITY_WORKS, NULL, "the kernel describes its types");
    return judge(FACILITY_FAILS, NULL,
                 "the kernel does not describe its types; boot one that has CONFIG_DEBUG_INFO_BTF, "
                 "as those of the main distributions do");
}

static struct facility try_bpf(void)
{
    g_autoptr(GError) error = NULL;
    CLEANUP(loaded_probes_deinit) struct loaded_probes probes = {0};
    if (loaded_probes_init(&probes, true, false, &error))
        return judge(FACILITY_WORKS, NULL, "the kernel collector's programs load and attach");
    if (!has_kernel_types())
        return judge(FACILITY_FAILS, NULL, "the programs need BTF");
    if (error->code == ERROR_PRIVILEGE)
        return judge(FACILITY_FAILS, USE_SUDO, "needs root, or CAP_BPF and CAP_PERFMON");
    return judge(FACILITY_FAILS,
                 probes.is_refused ? "docker run --privileged ..."
                                   : "sudo WEFT_BPF_LOG=1 weft doctor",
                 "%s", error->message);
}

static int open_own_event(struct perf_event_attr attributes)
{
    attributes.exclude_kernel = true;
    attributes.exclude_hv = true;
    return perf_event_open(attributes, 0, -1);
}

static const struct perf_event_attr timer = {.type = PERF_TYPE_SOFTWARE,
                                             .config = PERF_COUNT_SW_CPU_CLOCK};

/* 0 or an errno. */
static int perf_refusal(void)
{
    AUTO_CLOSE int fd = open_own_event(timer);
    return fd < 0 ? errno : 0;
}

static struct facility try_perf_events(void)
{
    int refusal = perf_refusal();
    long paranoia = machine_setting("kernel.perf_event_paranoid", 0);
    if (refusal == 0)
        return judge(FACILITY_WORKS, NULL, "your own programs can be sampled");
    if (refusal == EACCES && paranoia > HIGHEST_USABLE_PARANOIA)
        return judge(FACILITY_FAILS, ALLOW_PERF, "kernel.perf_event_paranoid is %ld", paranoia);
    return judge(FACILITY_FAILS, refusal == EPERM ? "docker run --cap-add PERFMON ..." : NULL,
                 "refused by a sandbox, or not in this kernel (%s)", strerror(refusal));
}

static struct facility lack_perf_events(void)
{
    return judge(FACILITY_FAILS, NULL, "needs perf events");
}

static struct facility try_cpu_timers(void)
{
    struct perf_event_attr idle_timer = timer;
    idle_timer.disabled = true;
    AUTO_CLOSE int fd = perf_event_open(idle_timer, -1, sched_getcpu());
    if (fd >= 0)
        return judge(FACILITY_WORKS, NULL, "the kernel collector can sample each CPU");
    return perf_refusal() ? lack_perf_events()
                          : judge(FACILITY_FAILS, USE_SUDO, "needs root or CAP_PERFMON");
}

static volatile uint64_t trial_word;

static bool counts_some_work(struct perf_event_attr attributes)
{
    AUTO_CLOSE int fd = open_own_event(attributes);
    for (uint64_t i = 0; i < COUNTED_WRITES; i++)
        trial_word = i;
    uint64_t count = 0;
    return fd >= 0 && read(fd, &count, sizeof count) == sizeof count && count > 0;
}

static struct facility try_pmu(void)
{
    if (perf_refusal())
        return lack_perf_events();
    struct perf_event_attr cycles = {.type = PERF_TYPE_HARDWARE,
                                     .config = PERF_COUNT_HW_CPU_CYCLES};
    if (counts_some_work(cycles))
        return judge(FACILITY_WORKS, NULL, "the CPU counts cycles");
    return judge(FACILITY_FAILS, NULL,
                 "no hardware counters, as in most virtual machines (QEMU passes them on with "
                 "-cpu host); recording does without");
}

static struct facility try_watchpoints(void)
{
    if (perf_refusal())
        return lack_perf_events();
    errno = 0;
    if (watchpoints_time_hit())
        return judge(FACILITY_WORKS, NULL, "a write to a watched word is seen");
    return judge(FACILITY_FAILS, NULL, "%s; recording does without",
                 errno ? strerror(errno) : "a write to a watched word goes unseen");
}

static bool can_read_memory(pid_t pid)
{
    uint64_t word = 0;
    return process_vm_readv(pid, &(struct iovec){&word, sizeof word}, 1,
                            &(struct iovec){(void *)&trial_word, sizeof word}, 1, 0) > 0;
}

/* To its sibling, a process is as one that is attached to. */
static bool can_sibling_read_memory(pid_t pid)
{
    pid_t sibling = fork();
    if (sibling == 0)
        _exit(can_read_memory(pid) ? 0 : 1);
    int status = 0;
    return sibling > 0 && waitpid(sibling, &status, 0) == sibling && status == 0;
}

static struct facility judge_ptrace(bool reads_child, bool reads_other)
{
    if (reads_other)
        return judge(FACILITY_WORKS, NULL, "the stacks of your own processes can be read");
    long scope = machine_setting("kernel.yama.ptrace_scope", 0);
    enum facility_verdict verdict = reads_child ? FACILITY_IS_LIMITED : FACILITY_FAILS;
    const char *loss = reads_child ? "with -p the user collector has no stacks for waits"
                                   : "the user collector has no stacks for waits";
    if (scope < YAMA_DESCENDANTS_ONLY + !reads_child)
        return judge(verdict, NULL, "a sandbox or a security module refuses, so %s", loss);
    return judge(verdict, scope < YAMA_NOBODY ? ALLOW_PTRACE : NULL,
                 "Yama refuses (kernel.yama.ptrace_scope is %ld%s), so %s", scope,
                 scope < YAMA_NOBODY ? "" : " until the next boot", loss);
}

/* The right that ptrace takes, tried in the way that Weft uses it: without stopping anything. */
static struct facility try_ptrace(void)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return judge(FACILITY_FAILS, NULL, "cannot be tried (%s)", strerror(errno));
    pid_t child = fork();
    if (child == 0) {
        close(ends[0]);
        /* A program is that after its exec, whatever rights Weft has had. */
        prctl(PR_SET_DUMPABLE, 1);
        _exit(write(ends[1], "", 1) != 1 || read(ends[1], &(char){0}, 1) != 0);
    }
    close(ends[1]);
    bool has_begun = read(ends[0], &(char){0}, 1) == 1;
    struct facility facility =
        has_begun ? judge_ptrace(can_read_memory(child), can_sibling_read_memory(child))
                  : judge(FACILITY_FAILS, NULL, "cannot be tried, since no process can be started");
    close(ends[0]);
    if (child > 0)
        waitpid(child, NULL, 0);
    return facility;
}

static size_t cpu_count(void)
{
    return (size_t)sysconf(_SC_NPROCESSORS_ONLN);
}

static bool can_lock_rings(struct perf_rings *rings, size_t size)
{
    return perf_rings_init(rings, size, -1, NULL) && rings->size == size;
}

static struct facility try_locked_memory(void)
{
    if (perf_refusal())
        return judge(FACILITY_WORKS, NULL, "none is needed without perf events");
    CLEANUP(perf_rings_deinit) struct perf_rings first = {0};
    CLEANUP(perf_rings_deinit) struct perf_rings second = {0};
    size_t wanted = (FREE_RING_SIZE + FURTHER_RING_SIZE + 2 * (size_t)getpagesize()) * cpu_count();
    if (can_lock_rings(&first, FREE_RING_SIZE) && can_lock_rings(&second, FURTHER_RING_SIZE))
        return judge(FACILITY_WORKS, NULL, "%zu KiB of buffers can be locked", wanted >> 10);
    struct rlimit limit = {0};
    getrlimit(RLIMIT_MEMLOCK, &limit);
    g_autofree char *remedy = wanted <= limit.rlim_max
                                  ? g_strdup_printf("ulimit -Sl %zu", wanted >> 10)
                                  : g_strdup_printf("sudo prlimit --pid $$ --memlock=%zu", wanted);
    return judge(
        FACILITY_IS_LIMITED, remedy,
        "`ulimit -l` is %zu KiB, so buffers shrink and the user collector cuts deep stacks",
        (size_t)limit.rlim_cur >> 10);
}

/* The recorder raises its soft limit too. */
static bool can_open_files(size_t count, struct rlimit limit)
{
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
    AUTO_CLOSE int first = open("/", O_PATH | O_CLOEXEC);
    AUTO_CLOSE int last = fcntl(first, F_DUPFD_CLOEXEC, (int)count - 1);
    setrlimit(RLIMIT_NOFILE, &limit);
    return last >= 0;
}

static struct facility try_open_files(void)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    size_t wanted = perf_events_files_needed(THREADS_TO_ATTACH, cpu_count(),
                                             geteuid() == 0 ? 1 : USER_EVENTS_PER_THREAD);
    if (can_open_files(wanted, limit))
        return judge(FACILITY_WORKS, NULL, "enough to attach to %d threads", THREADS_TO_ATTACH);
    g_autofree char *remedy = g_strdup_printf("sudo prlimit --pid $$ --nofile=%zu", wanted);
    return judge(FACILITY_IS_LIMITED, remedy,
                 "`ulimit -Hn` is %zu, and attaching to %d threads takes %zu",
                 (size_t)limit.rlim_max, THREADS_TO_ATTACH, wanted);
}

static void clear_facility(void *element)
{
    struct facility *facility = element;
    g_free(facility->detail);
    g_free(facility->remedy);
}

GArray *facilities_try(void)
{
    static const struct {
        const char *name;
        struct facility (*attempt)(void);
    } trials[] = {
        {"BTF", try_btf},
        {"BPF", try_bpf},
        {"perf events", try_perf_events},
        {"CPU timers", try_cpu_timers},
        {"PMU", try_pmu},
        {"watchpoints", try_watchpoints},
        {"ptrace", try_ptrace},
        {"locked memory", try_locked_memory},
        {"open files", try_open_files},
    };
    GArray *facilities = g_array_new(false, false, sizeof(struct facility));
    g_array_set_clear_func(facilities, clear_facility);
    for (size_t i = 0; i < G_N_ELEMENTS(trials); i++) {
        struct facility facility = trials[i].attempt();
        facility.name = trials[i].name;
        g_array_append_val(facilities, facility);
    }
    return facilities;
}

/* One that attaches is chosen in the same way, and installs no sampler. */
const char *facilities_describe_collector(void)
{
    struct collector *collector = collector_create(
        &(struct collector_options){.choice = COLLECTOR_AUTO, .attaches = true}, NULL);
    struct ingest_options options = {0};
    collector->methods->describe(collector, &options);
    collector_destroy(collector);
    if (options.run.measures & MEASURE_KERNEL_STACKS)
        return "the kernel collector";
    return options.run.measures & MEASURE_SAMPLES
               ? "the user collector with perf events: no kernel stacks, and wakers are presumed"
               : "the user collector without perf events: times are estimated, and only a program "
                 "that it starts has hotspots";
}
