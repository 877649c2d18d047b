/* Every column of every view, declared once: its name, unit and meaning. */
#pragma once

enum unit {
    UNIT_TIME,   /* nanoseconds in a cell, seconds in JSON and CSV */
    UNIT_COUNT,  /* more is more: sorted largest first, like times and shares */
    UNIT_RATIO,  /* any fraction */
    UNIT_SHARE,  /* from 0 to 1 */
    UNIT_NUMBER, /* one that names something, such as a line or a pid */
    UNIT_ADDRESS,
    UNIT_FLAG,
    UNIT_TEXT,
    UNIT_FUNCTION,
    UNIT_FILE,
    UNIT_CODE, /* a line of source or assembly */
    UNIT_STACK,
    UNIT_TABLE,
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
    X(SPIN, "spin_s", "spin", TIME, "CPU time spent busy waiting") \
    X(OVERHEAD, "overhead_s", "overhead", TIME, "CPU time in synchronisation and scheduling code") \
    X(POOR, "poor_s", "poor", TIME, "the part of self_s with at most half of the CPUs busy") \
    X(OK, "ok_s", "ok", TIME, "the part with more, up to 85%") \
    X(IDEAL, "ideal_s", "ideal", TIME, "the part with more than 85% of them busy") \
    X(ELAPSED_SHARE, "elapsed_share", "elapsed", SHARE, \
      "self_s, shared among the threads that ran at the same time, over the elapsed time") \
    X(CRITICAL, "critical_s", "critical", TIME, "time on the critical path") \
    X(READY, "ready_s", "ready", TIME, "time runnable but without a CPU") \
    X(WAIT, "wait_s", "wait", TIME, "time blocked") \
    X(UNKNOWN, "unknown_s", "unknown", TIME, "time that the recording does not explain") \
    X(LIFETIME, "lifetime_s", "lifetime", TIME, "cpu_s + ready_s + wait_s + unknown_s") \
    X(LOST, "lost_s", "lost", TIME, "core time that did no useful work because of this") \
    X(LONGEST, "longest_s", "longest", TIME, "the longest single wait") \
    X(P50, "p50_s", "median", TIME, "half of the waits took no longer") \
    X(P90, "p90_s", "p90", TIME, "nine in ten took no longer") \
    X(P99, "p99_s", "p99", TIME, "99 in 100 took no longer") \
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
    X(CORE, "core", "core", NUMBER, "that CPU's core, numbered through the whole machine") \
    X(SOCKET, "socket", "socket", NUMBER, "that CPU's socket") \
    X(OBJECT, "object", "object", TEXT, "the lock, file or thread waited for; else the call") \
    X(KIND, "kind", "kind", TEXT, "what sort of wait or finding") \
    X(CALL, "call", "call", TEXT, "the system call that blocked") \
    X(REASON, "reason", "reason", TEXT, "the kernel function that blocked") \
    X(KERNEL_STACK, "kernel_stack", "kernel stack", STACK, "what led to reason, outermost first") \
    X(WAKER, "waker", "waker", TEXT, "what ended the wait: thread, interrupt or outsider") \
    X(WAKER_FUNCTION, "waker_function", "woken by", FUNCTION, "the waking thread's user's frame") \
    X(WAKER_FILE, "waker_file", "waker's source", FILE, "the source file of that frame") \
    X(WAKER_LINE, "waker_line", "waker's line", NUMBER, "the source line of that frame") \
    X(WAKER_THREAD, "waker_thread", "waking thread", TEXT, "the thread that usually did") \
    X(WAKER_PROCESS, "waker_process", "waking process", TEXT, "the name of its process") \
    X(HOLDER_FUNCTION, "holder_function", "held by", FUNCTION, \
      "the function that had the lock for most of the waiting") \
    X(HOLDER_FILE, "holder_file", "holder's source", FILE, "the source file of that function") \
    X(HOLDER_LINE, "holder_line", "holder's line", NUMBER, "the line where it spent most of that") \
    X(COUNT, "count", "wakes", COUNT, "how many wakes") \
    X(FROM_THREAD, "from_thread", "from", TEXT, "the waker, or [interrupt] or [outsider]") \
    X(FROM_TID, "from_tid", "from tid", NUMBER, "the waker's id") \
    X(TO_THREAD, "to_thread", "to", TEXT, "what was woken; the key's columns are about it too") \
    X(SECONDS, "seconds", "time", TIME, "elapsed time in concurrency, core time in causes") \
    X(SHARE, "share", "share", SHARE, "that over the whole") \
    X(OVERSUBSCRIBED, "oversubscribed_s", "oversubscribed", TIME, \
      "time with more threads able to run than there are CPUs") \
    X(CPUS_BUSY, "cpus_busy", "busy", NUMBER, "how many CPUs ran the program, spinning included") \
    X(CLASS, "class", "class", TEXT, "idle, poor (to 50%), ok (to 85%), ideal or unknown") \
    X(CAUSE, "cause", "cause", TEXT, "what the core time is charged to") \
    X(TITLE, "title", "title", TEXT, "the finding in a sentence") \
    X(ADVICE, "advice", "advice", TEXT, "what usually helps") \
    X(SPEEDUP, "speedup", "speedup", RATIO, "elapsed time now over that without the cause") \
    X(IS_FLOOR, "speedup_is_floor", "floor", FLAG, "whether a fix is likely to win more") \
    X(IS_CEILING, "is_upper_bound", "bound", FLAG, "whether lost_s and speedup are the most that it can be") \
    X(ASSUMPTION, "assumption", "assumption", TEXT, "what the speedup takes a fix to do") \
    X(GAIN, "gain", "gain", TEXT, "the speedup in a sentence") \
    X(EVIDENCE, "evidence", "evidence", TABLE, "the places in the code that bear it out") \
    X(ROLE, "role", "role", TEXT, "what happens there") \
    X(REMARK, "remark", "remark", TEXT, "how much") \
    X(STALL, "stall_s", "stall", TIME, "CPU time in which samples were at an access to this memory") \
    X(VERDICT, "verdict", "verdict", TEXT, "false or true sharing; in memory also lock or misses") \
    X(SPAN, "span_bytes", "bytes", COUNT, "a cache line's size, or how far the addresses spread") \
    X(MAPPED_FILE, "mapped_file", "mapped file", TEXT, "through which processes share the memory") \
    X(ALLOCATION_FUNCTION, "allocation_function", "allocated in", FUNCTION, \
      "with --heap, the user's frame that allocated the memory") \
    X(ALLOCATION_FILE, "allocation_file", "allocation's source", FILE, "the source file of that frame") \
    X(ALLOCATION_LINE, "allocation_line", "allocation's line", NUMBER, "the source line of that frame") \
    X(ACCESSES, "accesses", "accesses", TABLE, "who uses which bytes, and from where") \
    X(OFFSET, "offset", "offset", NUMBER, "of the first byte, in its cache line") \
    X(SIZE, "size", "size", NUMBER, "how many bytes") \
    X(FIELD, "field", "field", TEXT, "what the program calls them") \
    X(WRITE, "write", "write", FLAG, "whether they are written") \
    X(RELATION, "relation", "relation", TEXT, "caller or callee") \
    X(OF, "of", "of", FUNCTION, "the function whose caller or callee this is") \
    X(TEXT, "text", "", CODE, "the line's text") \
    X(ADDRESS, "address", "address", ADDRESS, "of an instruction in its module, a word waited on, or a cache line") \
    X(INSTRUCTION, "instruction", "instruction", CODE, "with the name of a branch's target") \
    X(PROGRAM, "program", "program", TEXT, "the base name of the command") \
    X(COMMAND, "command", "command", TEXT, "the command, quoted for a shell") \
    X(ELAPSED, "elapsed_s", "elapsed", TIME, "the time that the report covers, with its pauses") \
    X(DROPPED, "dropped_s", "dropped", TIME, "time before the start that --keep-last dropped") \
    X(PAUSED, "paused_s", "paused", TIME, "time during which recording was paused") \
    X(INSTANT, "time_s", "at", TIME, "the time from the recording's start, less pauses") \
    X(MARK, "mark", "mark", TEXT, "the name that `weft ctl mark` was given") \
    X(CPUS, "cpus", "cpus", COUNT, "CPUs that the program's threads may run on") \
    X(EFFECTIVE_CPUS, "effective_cpus", "effective", RATIO, "CPUs doing useful work") \
    X(WORKERS, "workers", "workers", COUNT, "threads that do real work at the same time") \
    X(IDLE_THREADS, "idle_threads", "idle", COUNT, "threads that only wait, at no cost") \
    X(IDLE_WAIT, "idle_wait_s", "idle wait", TIME, "their waiting") \
    X(CRITICAL_CPU, "critical_cpu_s", "critical cpu", TIME, "the critical path's time on a CPU") \
    X(CRITICAL_READY, "critical_ready_s", "critical ready", TIME, "its time waiting for one") \
    X(CRITICAL_WAIT, "critical_wait_s", "critical wait", TIME, "its time in I/O and sleeps") \
    X(PREDICTED_CPUS, "predicted_cpus", "on cpus", COUNT, "the number given to --cpus") \
    X(PREDICTED_ELAPSED, "predicted_elapsed_s", "predicted", TIME, "the elapsed time on that many") \
    X(PREDICTED_SPEEDUP, "predicted_speedup", "speedup", RATIO, "elapsed_s over that") \
    X(PREDICTED_LIMIT, "predicted_limit", "limit", TEXT, \
      "what would limit it there: cpus, threads or a cause") \
    X(PREDICTED_REASON, "predicted_limit_text", "limit", TEXT, "the same in words") \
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
    X(CORE_TIME, "core_time", "core time", TABLE, "the rows of the causes view") \
    X(FINDINGS, "findings", "findings", TABLE, "the rows of the findings view")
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
