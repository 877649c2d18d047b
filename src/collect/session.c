#include "collect/session.h"

#include "base/cleanup.h"
#include "base/error.h"
#include "base/units.h"
#include "collect/control.h"
#include "collect/following.h"
#include "collect/priority.h"
#include "ingest/pauses.h"

#define PROGRESS_INTERVAL_NS (200 * NS_PER_MS)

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
        session_tell(session, "using the user collector, since %s",
                     session->collector->fallback_cause);
    if (session->collector->warning)
        session_tell(session, "%s", session->collector->warning);
    if (options.run.measures & MEASURE_SAMPLES && options.run.rate_hz < session->options->rate_hz)
        session_tell(session, "sampling at %u Hz, the most that %s allows", options.run.rate_hz,
                     options.run.measures & MEASURE_POLLED_STATES
                         ? "the kernel's tick"
                         : "kernel.perf_event_max_sample_rate");
}

static bool create_collector(struct session *session, GError **error)
{
    const struct session_options *options = session->options;
    const char *needs_kernel = session_kernel_only_option(options);
    struct collector_options wanted = {needs_kernel ? COLLECTOR_KERNEL : options->collector,
                                       options->rate_hz, session_attaches(session),
                                       options->probes_heap, options->command};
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
        session_tell(session, "%s has no process yet; those that join it will be recorded",
                     session->program);
    if (!session->options->duration_ns && isatty(STDERR_FILENO))
        session_tell(session, "recording %s; Ctrl-C stops that, and leaves it running",
                     session->program);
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
        session_tell(session, "%s", lack->message);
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
    if (!(session_attaches(session) ? find_running : fork_program)(session, error) ||
        !caller_become_for_recording(options->caller, session_attaches(session), error))
        return false;

    if (!open_output(session, error))
        return false;
    start_ingest(session);
    if (options->starts_paused)
        session->collector->methods->sample(session->collector, false);
    surroundings_init(&session->surroundings);
    priority_preempt_on_wake();
    if (session_attaches(session))
        return attach(session, error);
    keeper_entrust(options->keeper, session->pid);
    return launch_release(&session->launch, session->collector->environment, session->file.named_fd,
                          error);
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

static bool record(struct session *session, struct session_result *result, GError **error)
{
    result->end = session_follow_program(session);
    watcher_deinit(&session->watcher);
    session->collector->methods->stop(session->collector, session->ingest, &result->end);
    g_autoptr(GError) lack = NULL;
    if (!trimmer_finish(&session->trimmer, &lack))
        session_tell(session, "%s", lack->message);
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
        session_outlast_program(session, failure);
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
