/* One recording, from loading the collector to the file's last row. */
#pragma once

#include "collect/attach.h"
#include "collect/keeper.h"
#include "collect/launch.h"
#include "recording/records.h"

struct session_options {
    char *const *command;
    struct attachment_choice running; /* to attach to, without a command */
    const char *output_path;          /* NULL for the next free name */
    enum collector_choice collector;
    uint32_t rate_hz;     /* 0 for the default */
    uint64_t duration_ns; /* 0 for no limit */
    uint64_t keep_ns;     /* 0 for all of it */
    bool starts_paused;
    uint64_t resume_after_ns; /* 0 for never */
    bool use_debuginfod;
    bool probes_heap;
    const struct caller *caller;
    const struct keeper *keeper;
    void (*tell)(const char *message); /* of something that the user should know at once */
    void (*show_progress)(const char *step);
};

/* An option that was given and that only the kernel collector has, or NULL. */
static inline const char *session_kernel_only_option(const struct session_options *options)
{
    return options->running.is_machine ? "-a" : options->probes_heap ? "--heap" : NULL;
}

struct session_result {
    struct end_record end;
    pid_t running_pid; /* of the program, if there is one and it runs on */
    char *path;
    bool can_be_read; /* false for a device or a pipe */
};

/* Call it while the process has one thread. Under sudo it gives up root. Whatever fails after the
 * program has started, the program is left alone. Free `result->path` in any case. */
bool session_record(const struct session_options *options, struct session_result *result,
                    GError **error);
