#include "collect/session.h"

#include <poll.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "base/error.h"
#include "base/units.h"
#include "collect/control.h"
#include "collect/output_file.h"
#include "collect/priority.h"
#include "collect/run_facts.h"
#include "collect/surroundings.h"
#include "collect/trimmer.h"
#include "collect/watcher.h"
#include "ingest/pauses.h"

/* The collector asks for a drain when it needs one. This is for a quiet program. */
#define DRAIN_INTERVAL_NS (50 * NS_PER_MS)
/* How long a program that was told to end gets, before the recording ends without it. */
#define GRACE_NS NS_PER_S
/* A second Ctrl-C later than this is meant for the program, as in a debugger or a shell. */
#define IMPATIENCE_NS (10 * NS_PER_S)
/* A process is reported dead just before its threads leave their CPUs for the last time. */
#define LAST_SWITCH_NS (100 * NS_PER_MS)
#define PROGRESS_INTERVAL_NS (200 * NS_PER_MS)
#define NEVER UINT64_MAX

struct session {
    const struct session_options *options;
    struct signals signals;
    struct launch launch;
    struct attachment attachment;
    struct collector *collector;
    struct output_file file;
    struct recording_writer *writer;
    struct trimmer trimmer;
    struct ingest *ingest;
    struct surroundings surroundings;
    struct watcher watcher;
    int control;
    bool has_order;           /* asking for one that is not there costs a socket */
    int stopper;              /* the connection of an order to stop, or -1 */
    uint64_t resume_after_ns; /* 0 once that is done, or the user has taken over */

    struct run_facts facts;
    char *program;
    char *cache_directory;

    pid_t pid;
    uint64_t interrupted_ns; /* the last Ctrl-C */
    uint64_t hint_ns;        /* when to say how to stop */
    uint64_t give_up_ns;
    int stop_signal;
    bool is_told_to_stop;
};

G_GNUC_PRINTF(2, 3)
static void tell(const struct session *session, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    session->options->tell(message);
}

static void start_ingest(struct session *session)
{
    char *const *command = session->attachment.command ?: session->options->command;
    session->cache_directory = g_build_filename(g_get_user_cache_dir(), "weft", NULL);
    struct ingest_options options = {
        .run = run_facts_init(&session->facts, session->program, command, session->attachment.pid),
        .naming = {session->cache_directory, session->options->use_debuginfod},
        .segment_length_ns = trimmer_segment_length_ns(session->options->keep_ns),
        .starts_paused = session->options->starts_paused,
    };
    session->collector->methods->describe(session->collector, &options);
    session->ingest = ingest_create(session->writer, &options);
    if (session->collector->fallback_cause)
        tell(session, "using the user collector, since %s", session->collector->fallback_cause);
    if (session->collector->warning)
        tell(session, "%s", session->collector->warning);
    if (options.run.measures & MEASURE_SAMPLES && options.run.rate_hz < session->options->rate_hz)
        tell(session, "sampling at %u Hz, the most that %s allows", options.run.rate_hz,
             options.run.measures & MEASURE_POLLED_STATES ? "the kernel's tick"
                                                          : "kernel.perf_event_max_sample_rate");
}

static bool attaches(const struct session *session)
{
    return !session->options->command;
}

static bool create_collector(struct session *session, GError **error)
{
    const struct session_options *options = session->options;
    const char *needs_kernel = session_kernel_only_option(options);
    struct collector_options wanted = {needs_kernel ? COLLECTOR_KERNEL : options->collector,
                                       options->rate_hz, attaches(session), options->probes_heap,
                                       options->command};
    session->collector = collector_create(&wanted, error);
    if (!session->collector && needs_kernel)
        g_prefix_error(error, "%s works only with the kernel collector, and ", needs_kernel);
    return session->collector;
}

static bool find_running(struct session *session, GError **error)
{
    if (!attachment_init(&session->attachment, &session->options->running, session->signals.witness,
                         error) ||
        !create_collector(session, error))
        return false;
    session->program = g_strdup(session->attachment.name);
    session->pid = session->attachment.pid;
    if (session->collector->needs_priority)
        priority_raise();
    return attachment_follow(&session->attachment, session->collector, error);
}

static bool fork_program(struct session *session, GError **error)
{
    if (!create_collector(session, error) ||
        !launch_fork(&session->launch, session->options->caller, &session->signals, error))
        return false;
    session->program = g_path_get_basename(session->options->command[0]);
    session->pid = session->launch.pid;
    if (session->collector->needs_priority)
        priority_raise();
    return session->collector->methods->follow(session->collector, session->pid, error);
}

static bool attach(struct session *session, GError **error)
{
    pauses_warm_up(session->ingest, monotonic_ns());
    if (!attachment_take_census(&session->attachment, session->collector, session->ingest, error))
        return false;
    pauses_end_warm_up(session->ingest);
    if (g_hash_table_size(session->ingest->processes) == 0)
        tell(session, "%s has no process yet; those that join it will be recorded",
             session->program);
    if (!session->options->duration_ns && isatty(STDERR_FILENO))
        tell(session, "recording %s; Ctrl-C stops that, and leaves it running", session->program);
    return true;
}

static bool open_output(struct session *session, GError **error)
{
    const struct session_options *options = session->options;
    int fd = output_file_open(&session->file, options->output_path, session->program, error);
    if (fd < 0)
        return false;
    session->writer = recording_writer_create(fd, session->file.path);
    if (!recording_writer_check(session->writer, error))
        return false;
    g_autoptr(GError) lack = NULL;
    session->control = session->file.can_be_read ? control_listen(fd, &lack) : -1;
    if (lack)
        tell(session, "%s", lack->message);
    session->trimmer =
        (struct trimmer){options->keep_ns, session->writer, &session->file, fd, session->control};
    return true;
}

static bool start(struct session *session, GError **error)
{
    const struct session_options *options = session->options;
    if (!signals_init(&session->signals, options->caller, error))
        return false;
    if (options->keep_ns && output_file_is_written_in_place(options->output_path))
        return error_set_usage(error,
                               "--keep-last replaces the file as it goes, so -o must name an "
                               "ordinary file; %s is a pipe, a device, a folder or a descriptor",
                               options->output_path);
    launch_raise_file_limit(&session->launch);
    if (!(attaches(session) ? find_running : fork_program)(session, error) ||
        !caller_become_for_recording(options->caller, attaches(session), error))
        return false;

    if (!open_output(session, error))
        return false;
    start_ingest(session);
    if (options->starts_paused)
        session->collector->methods->sample(session->collector, false);
    surroundings_init(&session->surroundings);
    priority_preempt_on_wake();
    if (attaches(session))
        return attach(session, error);
    keeper_entrust(options->keeper, session->pid);
    return launch_release(&session->launch, session->collector->environment, session->file.named_fd,
                          error);
}

static void on_signal(struct session *session, int number)
{
    uint64_t now_ns = monotonic_ns();
    bool insists = number == SIGTERM || number == SIGHUP;
    if (attaches(session)) {
        session->is_told_to_stop |= insists || number == SIGINT || number == SIGQUIT;
        return;
    }
    if (number == SIGINT) {
        insists = session->interrupted_ns && now_ns - session->interrupted_ns < IMPATIENCE_NS;
        session->hint_ns = session->interrupted_ns ? NEVER : now_ns + GRACE_NS / 2;
        session->interrupted_ns = now_ns;
    }
    if (insists && session->give_up_ns == NEVER) {
        session->give_up_ns = now_ns + GRACE_NS;
        session->stop_signal = number;
    }
}

/* Sleeps until there is something to do, and at most until `deadline_ns`. */
static void wait_for_news(struct session *session, int collector_fd, uint64_t deadline_ns)
{
    uint64_t now_ns = monotonic_ns();
    deadline_ns = MIN(deadline_ns, session->give_up_ns);
    struct timespec timeout = {
        .tv_nsec = (long)(CLAMP(deadline_ns, now_ns, now_ns + DRAIN_INTERVAL_NS) - now_ns)};
    struct pollfd watched[] = {{session->signals.fd, POLLIN},
                               {collector_fd, POLLIN},
                               {session->control, POLLIN},
                               {session->attachment.fd, POLLIN}};
    ppoll(watched, G_N_ELEMENTS(watched), &timeout, NULL);
    session->has_order = watched[2].revents;

    for (int number; watched[0].revents &&
                     (number = signals_next(&session->signals, session->launch.pid)) != 0;) {
        launch_has_ended(&session->launch);
        on_signal(session, number);
    }
    if (monotonic_ns() >= session->hint_ns && session->launch.pid != 0) {
        session->hint_ns = NEVER;
        tell(session, "still recording, since %s has not ended; press Ctrl-C again to stop",
             session->program);
    }
}

static uint64_t after_start(const struct session *session, uint64_t delay_ns)
{
    return delay_ns && session->ingest->started ? session->ingest->start_ns + delay_ns : NEVER;
}

static uint64_t time_limit_ns(const struct session *session)
{
    return after_start(session, session->options->duration_ns);
}

static void set_paused(struct session *session, bool is_paused)
{
    surroundings_measure(&session->surroundings, session->ingest);
    session->collector->methods->sample(session->collector, !is_paused);
    (is_paused ? pauses_begin : pauses_end)(session->ingest);
    session->resume_after_ns = 0;
}

static void tend_file(struct session *session)
{
    /* A recording ends with the program's last event, so the time since must push none out. */
    bool runs_on =
        session->attachment.group || tasks_find_process(session->ingest, (uint32_t)session->pid);
    g_autoptr(GError) error = NULL;
    if (!output_file_commit(&session->file, &error) ||
        (runs_on && !trimmer_advance(&session->trimmer, session->ingest->written_ns, &error)))
        tell(session, "%s", error->message);
}

static void drain(struct session *session)
{
    session->collector->methods->drain(session->collector, session->ingest,
                                       MIN(monotonic_ns(), time_limit_ns(session)));
    if (session->ingest->now_ns >= after_start(session, session->resume_after_ns))
        set_paused(session, false);
    if (session->ingest->started)
        tend_file(session);
    if (surroundings_are_due(&session->surroundings, session->ingest))
        surroundings_measure(&session->surroundings, session->ingest);
}

static void update_group(const struct session *session)
{
    struct group *group = session->attachment.group;
    uint64_t now_ns = monotonic_ns();
    if (group && now_ns >= group->due_ns && now_ns < time_limit_ns(session))
        group_update(group, session->ingest);
}

/* An order takes effect after all that happened before it was given. */
static void obey(struct session *session)
{
    struct order order;
    int connection = session->ingest->started && session->has_order
                         ? control_receive(session->control, &order)
                         : -1;
    if (connection < 0)
        return;
    drain(session);
    if (order.kind == ORDER_STOP) {
        session->stopper = connection;
        session->is_told_to_stop = true;
        return;
    }
    if (order.kind == ORDER_MARK)
        ingest_add_mark(session->ingest, order.name);
    else
        set_paused(session, order.kind == ORDER_PAUSE);
    control_confirm(connection);
}

static struct end_record finish_with_program(struct session *session)
{
    uint64_t deadline_ns = MIN(monotonic_ns() + LAST_SWITCH_NS, time_limit_ns(session));
    for (drain(session); tasks_find_process(session->ingest, (uint32_t)session->pid) &&
                         monotonic_ns() < deadline_ns;
         drain(session))
        g_usleep(100);

    if (attaches(session))
        return (struct end_record){.reason = END_GONE};
    int status = session->launch.wait_status;
    if (WIFSIGNALED(status))
        return (struct end_record){.reason = END_KILLED, .status = WTERMSIG(status)};
    return (struct end_record){.reason = END_EXITED, .status = WEXITSTATUS(status)};
}

static uint64_t next_duty_ns(const struct session *session)
{
    const struct group *group = session->attachment.group;
    uint64_t due_ns = MIN(time_limit_ns(session), after_start(session, session->resume_after_ns));
    due_ns = MIN(due_ns, session->collector->due_ns ?: NEVER);
    due_ns = MIN(due_ns, session->watcher.due_ns ?: NEVER);
    return group ? MIN(due_ns, group->due_ns) : due_ns;
}

static struct end_record follow_program(struct session *session)
{
    while (attaches(session) ? !attachment_has_ended(&session->attachment)
                             : session->launch.pid != 0) {
        update_group(session);
        drain(session);
        obey(session);
        if (session->is_told_to_stop)
            return (struct end_record){.reason = END_STOPPED};
        if (session->ingest->now_ns >= time_limit_ns(session))
            return (struct end_record){.reason = END_DURATION};
        if (monotonic_ns() >= session->give_up_ns || !recording_writer_check(session->writer, NULL))
            return (struct end_record){.reason = END_INTERRUPTED, .status = session->stop_signal};
        watcher_advance(&session->watcher, session->ingest);
        wait_for_news(session, session->collector->fd, next_duty_ns(session));
    }
    return finish_with_program(session);
}

static void wait_for_names(struct session *session)
{
    struct naming *naming = session->ingest->naming;
    ingest_flush(session->ingest);
    while (!naming_wait(naming, PROGRESS_INTERVAL_NS)) {
        g_autofree char *step = naming_describe_step(naming);
        g_autofree char *line = g_strdup_printf("%s (Ctrl-C skips the rest)", step);
        session->options->show_progress(line);
        int number = signals_next(&session->signals, 0);
        if (number == SIGINT || number == SIGTERM) {
            naming_give_up(naming);
            ingest_add_note(session->ingest, "Reading symbols was interrupted, so some code has "
                                             "no name.");
        }
    }
}

/* Whoever started the program expects it to be over when the command is. */
static void outlast_program(struct session *session, const GError *failure)
{
    if (launch_has_ended(&session->launch))
        return;
    tell(session, "%s; the recording stops here and %s runs on", failure->message,
         session->program);
    while (session->launch.pid != 0 && monotonic_ns() < session->give_up_ns &&
           monotonic_ns() < time_limit_ns(session))
        wait_for_news(session, -1, time_limit_ns(session));
}

static bool record(struct session *session, struct session_result *result, GError **error)
{
    result->end = follow_program(session);
    watcher_deinit(&session->watcher);
    session->collector->methods->stop(session->collector, session->ingest, &result->end);
    g_autoptr(GError) lack = NULL;
    if (!trimmer_finish(&session->trimmer, &lack))
        tell(session, "%s", lack->message);
    close_fd(&session->control);
    if (!session->ingest->started)
        return error_set(error, "%s was stopped before it began", session->program);
    surroundings_measure(&session->surroundings, session->ingest);
    if (session->attachment.group && session->ingest->thread_count == 0)
        ingest_add_note(session->ingest, "No process was in the group while it was recorded.");
    wait_for_names(session);
    ingest_end(session->ingest, result->end);

    g_autoptr(GError) failure = NULL;
    if (!recording_writer_check(session->writer, &failure)) {
        outlast_program(session, failure);
        return error_set(error, "%s; what was recorded until then opens as a partial recording",
                         failure->message);
    }
    if (session->stopper >= 0)
        control_confirm(steal_fd(&session->stopper));
    result->running_pid =
        result->end.reason >= END_DURATION && result->end.reason != END_GONE ? session->pid : 0;
    result->path = g_strdup(session->file.path);
    result->can_be_read = session->file.can_be_read;
    return true;
}

static void session_deinit(struct session *session)
{
    close_fd(&session->control);
    close_fd(&session->stopper);
    launch_deinit(&session->launch);
    attachment_deinit(&session->attachment);
    g_clear_pointer(&session->ingest, ingest_destroy);
    g_clear_pointer(&session->writer, recording_writer_destroy);
    g_clear_pointer(&session->collector, collector_destroy);
    surroundings_deinit(&session->surroundings);
    output_file_deinit(&session->file);
    signals_deinit(&session->signals);
    g_free(session->program);
    run_facts_deinit(&session->facts);
    g_free(session->cache_directory);
}

bool session_record(const struct session_options *options, struct session_result *result,
                    GError **error)
{
    *result = (struct session_result){0};
    CLEANUP(session_deinit)
    struct session session = {
        .options = options,
        .attachment.fd = -1,
        .control = -1,
        .stopper = -1,
        .resume_after_ns = options->resume_after_ns,
        .hint_ns = NEVER,
        .give_up_ns = NEVER,
    };
    launch_init(&session.launch, options->command);
    return start(&session, error) && record(&session, result, error);
}
