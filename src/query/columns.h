/* Every column of every view, declared once: its name, unit and meaning. */
#pragma once

enum unit {
    UNIT_TIME,   /* nanoseconds in a cell, seconds in JSON and CSV */
    UNIT_COUNT,  /* more is more: sorted largest first, like times and shares */
    UNIT_SHARE,  /* from 0 to 1 */
    UNIT_NUMBER, /* one that names something, such as a line or a pid */
    UNIT_ADDRESS,
    UNIT_FLAG,
    UNIT_TEXT,
    UNIT_FUNCTION,
    UNIT_FILE,
    UNIT_CODE, /* a line of source or assembly */
    UNIT_STACK,
};

/* id, name, heading in text, unit, help */
// clang-format off
#define COLUMNS(X) \
    X(SELF, "self_s", "self", TIME, "CPU time in this code itself") \
    X(SELF_SHARE, "self_share", "share", SHARE, "self_s over all the CPU time shown") \
    X(TOTAL, "total_s", "total", TIME, "CPU time in this code and what it calls") \
    X(TOTAL_SHARE, "total_share", "share", SHARE, "total_s over all the CPU time shown") \
    X(CPU_TIME, "cpu_s", "cpu", TIME, "time on a CPU") \
    X(USER, "user_s", "user", TIME, "CPU time outside the kernel, estimated from samples") \
    X(KERNEL, "kernel_s", "kernel", TIME, "CPU time in the kernel, estimated from samples") \
    X(SPIN, "spin_s", "spin", TIME, "CPU time spent busy waiting (not measured yet)") \
    X(OVERHEAD, "overhead_s", "overhead", TIME, "CPU time in synchronisation (not measured yet)") \
    X(READY, "ready_s", "ready", TIME, "time runnable but without a CPU") \
    X(WAIT, "wait_s", "wait", TIME, "time blocked") \
    X(UNKNOWN, "unknown_s", "unknown", TIME, "time that the recording does not explain") \
    X(LIFETIME, "lifetime_s", "lifetime", TIME, "cpu_s + ready_s + wait_s + unknown_s") \
    X(LOST, "lost_s", "lost", TIME, "core time left idle by this (not measured yet)") \
    X(LONGEST, "longest_s", "longest", TIME, "the longest single wait") \
    X(WAIT_COUNT, "wait_count", "waits", COUNT, "how many times a thread blocked") \
    X(OPEN_COUNT, "open_count", "open", COUNT, "waits that reach past an end of the recording") \
    X(SAMPLES, "samples", "samples", COUNT, "CPU samples") \
    X(THREADS, "threads", "threads", COUNT, "how many threads") \
    X(FUNCTION, "function", "function", FUNCTION, "for a wait, that of the user's frame") \
    X(MODULE, "module", "module", TEXT, "the base name of the program or library") \
    X(FILE, "file", "source", FILE, "the source file") \
    X(LINE, "line", "line", NUMBER, "the source line") \
    X(USER_FUNCTION, "user_function", "from", FUNCTION, \
      "for kernel and system code, the user's frame behind the largest part of self_s") \
    X(USER_SHARE, "user_function_share", "share", SHARE, "the part of self_s that is due to it") \
    X(STACK, "stack", "stack", STACK, "function names, outermost first") \
    X(THREAD, "thread", "thread", TEXT, "the thread's name and tid") \
    X(NAME, "name", "thread", TEXT, "the thread's last name") \
    X(TID, "tid", "tid", NUMBER, "the thread's id") \
    X(POOL, "pool", "pool", TEXT, "the name and start routine that its threads share") \
    X(PROCESS, "process", "process", TEXT, "the process's last name") \
    X(PID, "pid", "pid", NUMBER, "the process's id") \
    X(CPU, "cpu", "on cpu", NUMBER, "the CPU that the thread ran on; for a wait, ran on last") \
    X(OBJECT, "object", "object", TEXT, "the futex or descriptor; without one, the call") \
    X(KIND, "kind", "kind", TEXT, "what sort of wait") \
    X(CALL, "call", "call", TEXT, "the system call that blocked") \
    X(REASON, "reason", "reason", TEXT, "the kernel function that blocked") \
    X(KERNEL_STACK, "kernel_stack", "kernel stack", STACK, "what led to reason, outermost first") \
    X(WAKER, "waker", "waker", TEXT, "what ended the wait: thread, interrupt or outsider") \
    X(WAKER_FUNCTION, "waker_function", "woken by", FUNCTION, "the waking thread's user's frame") \
    X(WAKER_FILE, "waker_file", "waker's source", FILE, "the source file of that frame") \
    X(WAKER_LINE, "waker_line", "waker's line", NUMBER, "the source line of that frame") \
    X(RELATION, "relation", "relation", TEXT, "caller or callee") \
    X(OF, "of", "of", FUNCTION, "the function whose caller or callee this is") \
    X(TEXT, "text", "", CODE, "the line's text") \
    X(ADDRESS, "address", "address", ADDRESS, "the instruction's address in its module") \
    X(INSTRUCTION, "instruction", "instruction", CODE, "with the name of a branch's target") \
    X(PROGRAM, "program", "program", TEXT, "the base name of the command") \
    X(COMMAND, "command", "command", TEXT, "the command, quoted for a shell") \
    X(ELAPSED, "elapsed_s", "elapsed", TIME, "the time that the report covers") \
    X(PAUSED, "paused_s", "paused", TIME, "time during which recording was paused") \
    X(CPUS, "cpus", "cpus", COUNT, "CPUs that the program's threads may run on") \
    X(EFFECTIVE_CPUS, "effective_cpus", "effective", SHARE, "CPUs doing useful work (not measured yet)") \
    X(PROCESSES, "processes", "processes", COUNT, "how many processes") \
    X(COLLECTOR, "collector", "collector", TEXT, "what made the recording") \
    X(EVENTS, "events", "events", COUNT, "recorded events of every kind") \
    X(SCHEDULER_EVENTS, "scheduler_events", "scheduler events", COUNT, "switches and wakes") \
    X(LOST_EVENTS, "lost_events", "lost events", COUNT, "events that could not be recorded") \
    X(GAP, "gap_s", "gap", TIME, "the part of elapsed_s in which that happened") \
    X(WALKS, "walks", "walks", COUNT, "stacks that the collector took") \
    X(WALKS_MISSED, "walks_missed", "missed", COUNT, "those that it left to the recorder") \
    X(INCOMPLETE_SHARE, "incomplete_stack_share", "incomplete", SHARE, \
      "of the events with a user stack, those whose stack is cut") \
    X(INCOMPLETE_CAUSE, "incomplete_stack_cause", "cause", TEXT, "the commonest cause of that") \
    X(INCOMPLETE_REMEDY, "incomplete_stack_remedy", "remedy", TEXT, "what to do about it") \
    X(PARTIAL, "partial", "partial", FLAG, "whether the recording stopped before it was meant to") \
    X(END_REASON, "end_reason", "end", TEXT, "exited, killed, duration or interrupted") \
    X(EXIT_STATUS, "exit_status", "status", NUMBER, "the program's, if it exited") \
    X(SIGNAL, "signal", "signal", NUMBER, "that killed the program or interrupted the recorder") \
    X(CORE_TIME, "core_time", "core time", TEXT, "core time by cause (not measured yet)") \
    X(FINDINGS, "findings", "findings", TEXT, "what limits the program (not measured yet)")
// clang-format on

#define COLUMN_ID(id, name, heading, unit, help) COLUMN_##id,
enum column {
    COLUMN_NONE, /* ends a list of columns */
    COLUMNS(COLUMN_ID) COLUMN_LIMIT
};

#define COLUMN_LIST(...) ((const enum column[]){__VA_ARGS__, COLUMN_NONE})

struct column_info {
    const char *name;
    const char *heading;
    enum unit unit;
    const char *help;
};

extern const struct column_info column_infos[COLUMN_LIMIT];
