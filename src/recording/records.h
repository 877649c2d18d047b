/* What a recording holds: one struct for a row of each table. Collectors and importers write these
 * and the model reads them; docs/format.md gives their form on disk.
 *
 * Ids count from 1 through the whole file, and 0 means "none". A row comes before any row that
 * refers to it. The same location, stack, call or function may appear again under a new id, since
 * each segment has its own. Strings are arbitrary bytes, never NULL when read, and "" when
 * unknown. Times are nanoseconds from the start of the recording, on a clock that stands still
 * while it is paused. The numbers of all enums here are stored, so they never change. A new id or
 * time also gets a line in renumbering.c. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum table {
    TABLE_RUN = 1,
    TABLE_SEGMENT = 2,
    TABLE_MODULES = 3,
    TABLE_LOCATIONS = 4,
    TABLE_STACKS = 5,
    TABLE_CALLS = 6,
    TABLE_THREADS = 7,
    TABLE_EVENTS = 8,
    TABLE_FUNCTIONS = 9,
    TABLE_SYMBOLS = 10,
    TABLE_CODE = 11,
    TABLE_LINES = 12,
    TABLE_SOURCES = 13,
    TABLE_NOTES = 14,
    TABLE_PROGRESS = 15,
    TABLE_END = 16,
    TABLE_DATA_NAMES = 17,
    TABLE_LOAD = 18,
    TABLE_CPUS = 19,
    TABLE_MARKS = 20,
    TABLE_DROPPED = 21,
    TABLE_REGIONS = 22,
    TABLE_LIMIT,
};

struct bytes {
    const uint8_t *data;
    size_t size;
};

/* What a collector can measure. A view shows the rest as "not measured". */
enum measure {
    MEASURE_SAMPLES = 1 << 0,
    MEASURE_SWITCHES = 1 << 1,
    MEASURE_WAKES = 1 << 2,
    MEASURE_KERNEL_STACKS = 1 << 3,
    /* Only some waits were seen; the others were given their stacks and calls. Wakes are presumed.
     */
    MEASURE_SIGHTED_WAITS = 1 << 4,
    MEASURE_POLLED_STATES = 1 << 5, /* switches are made up to fit each thread's totals */
    MEASURE_ACCESSES = 1 << 6,
    MEASURE_ALLOCATIONS = 1 << 7,
};

/* The first row of every recording, and the only one of its table. */
struct run_record {
    const char *program; /* the base name of the command */
    const char *command; /* quoted for a shell */
    const char *host;
    const char *kernel;
    const char *architecture; /* as uname gives it */
    const char *collector;
    const char *weft_version;
    uint64_t start_unix_ns;
    uint64_t start_monotonic_ns;
    uint32_t measures; /* enum measure */
    uint32_t cpus;     /* that the program was started with */
    uint32_t rate_hz;  /* once settled; each sample has its own weight */
};

/* The recording's beginning, up to this time, is not in the file. The reader hands out ids and
 * other times as if it had never been. If there is such a row, it is the second. */
struct dropped_record {
    uint64_t time_ns;
};

/* Events after this refer only to rows after this: live threads and modules are declared again. */
struct segment_record {
    uint64_t time_ns;
};

enum module_kind {
    MODULE_FILE = 0,
    MODULE_KERNEL = 1,
    MODULE_VDSO = 2,
    MODULE_ANONYMOUS = 3, /* executable memory without a file */
    MODULE_UNKNOWN = 4,   /* addresses that no known mapping holds */
};

/* An id that comes again is the same module. */
struct module_record {
    uint32_t id;
    uint32_t kind;    /* enum module_kind */
    const char *path; /* or "[kernel]", "[vdso]", "[anonymous]", "[unknown]" */
    struct bytes build_id;
    struct bytes image; /* of the vdso, which has no file */
};

enum frame_type {
    FRAME_NATIVE = 0,
    FRAME_KERNEL = 1,
    FRAME_JIT = 2,
    FRAME_INTERPRETED = 3,
};

/* A place in code, as of the time it ran. Its names follow in TABLE_SYMBOLS; a partial recording
 * may lack them. */
struct location_record {
    uint32_t id;
    uint32_t module;
    uint32_t frame_type; /* enum frame_type */
    /* The module's own virtual address, inside the instruction: for a caller, the return address
     * less one. The kernel's addresses are a secret, so there it only tells places apart. */
    uint64_t address;
};

/* Stacks form a tree. These ids are its roots, have no row, and say how the walk ended. An event
 * whose stack is a root has no frames. */
enum stack_root {
    STACK_NONE = 0,           /* the event has no such stack, as in exec and exit */
    STACK_WHOLE = 1,          /* it reached the thread's entry */
    STACK_NO_UNWIND_INFO = 2, /* the outermost frame's code has none */
    STACK_BAD_UNWIND_INFO = 3,
    STACK_TOO_DEEP = 4,
    STACK_UNREADABLE = 5,    /* the stack's memory was absent, or continues somewhere else */
    STACK_OVERLOAD = 6,      /* the recorder was too far behind to be sent the stack */
    STACK_UNKNOWN_CODE = 7,  /* the outermost frame's file is gone, replaced or not known */
    STACK_UNSUPPORTED = 8,   /* a 32-bit program */
    STACK_FEW_REGISTERS = 9, /* it takes a register that the collector could not read */
    STACK_FIRST_ID = 32,     /* a root between the last one above and this is cut, cause unknown */
};

struct stack_record {
    uint32_t id;
    uint32_t caller; /* a smaller id, or a root other than STACK_NONE */
    uint32_t location;
};

enum {
    CALL_ARGUMENT_LIMIT = 6
};

/* The system call in which a thread blocked. */
struct call_record {
    uint32_t id;
    const char *name; /* "futex"; "" when the collector knows only the number */
    uint32_t number;
    uint32_t file_type; /* the S_IFMT bits of its descriptor argument's file, else 0 */
    uint32_t argument_count;
    uint64_t arguments[CALL_ARGUMENT_LIMIT];
    /* Of that file: a path, "pipe", "[eventfd]" or a socket's peer; and its inode. */
    const char *file_name;
    uint64_t file_number;
    uint32_t serves_requests; /* 1 for a socket that listens or was accepted */
};

enum thread_state {
    THREAD_UNKNOWN = 0,
    THREAD_RUNNING = 1,
    THREAD_READY = 2,
    THREAD_BLOCKED = 3,
};

/* An id that comes again is the same thread with a new name or CPUs, or in a new segment. Its life
 * starts with an EVENT_START or, when `start_state` is set, at the time of the last segment record.
 */
struct thread_record {
    uint32_t id;
    uint32_t process; /* counts from 1; unlike a pid it is never reused */
    uint32_t pid;
    uint32_t tid;
    const char *name;
    const char *process_name;
    /* For a thread that is alive as a segment starts, its state then: 1 + enum thread_state, with
     * its CPU if running, and its stacks and call if blocked. Otherwise 0. */
    uint32_t start_state;
    uint32_t cpu;
    uint32_t stack;
    uint32_t kernel_stack;
    uint32_t call;
    uint32_t allowed_cpus; /* how many it may run on; 0 when unknown */
    uint32_t flags;        /* these two go with `call`, as in the event of a block */
    uint32_t owner;
    uint32_t creation_stack; /* with a start state: the stack of its EVENT_START */
};

/* Events are in time order. A wake may come just before the block that it ends, or end none. */
enum event_kind {
    EVENT_RUN = 0,     /* `thread` gets `cpu` from something that is not recorded */
    EVENT_PREEMPT = 1, /* `thread` leaves `cpu` but stays runnable; `other`, if set, gets it */
    EVENT_BLOCK = 2,   /* the same, but it waits */
    EVENT_EXIT = 3,    /* the same, for the last time */
    EVENT_WAKE = 4,    /* `thread` is woken; `other`, if set, woke it, from `stack` */
    EVENT_SAMPLE = 5,  /* `thread` is running `stack` and, if it is in the kernel, `kernel_stack` */
    /* `thread` begins. With `other` it is new and ready, and `other` made it from `stack`;
     * without, it is only now noticed and its state is unknown. */
    EVENT_START = 6,
    EVENT_EXEC = 7,      /* `thread` runs a new program; its thread record has the new name */
    EVENT_GAP_BEGIN = 8, /* from now on, events of `cpu` are lost, except starts and exits */
    EVENT_GAP_END = 9,   /* they no longer are; `amount` were lost */
    EVENT_FORGET = 10,   /* the state of `thread` ended unseen, in a pause */
    /* `thread` has just used `amount` bytes at `address`, by the instruction at the end of `stack`.
     * It follows the sample or the watch that showed this. */
    EVENT_ACCESS = 11,
    /* A watchpoint was on the eight bytes at `address`. `thread` used them every `amount`
     * nanoseconds of its CPU time or, with 0, hardly at all. */
    EVENT_WATCH = 12,
    EVENT_KIND_LIMIT = 32, /* a reader passes over kinds that it does not know */
};

enum event_flag {
    EVENT_UNINTERRUPTIBLE = 1 << 0, /* block: the D state */
    EVENT_STOPPED = 1 << 1,         /* block: by a signal or a debugger */
    EVENT_YIELDED = 1 << 2,         /* preempt: in sched_yield; sample: or a poll of no time */
    EVENT_BY_INTERRUPT = 1 << 3,    /* wake: a timer or a device; no waker is named */
    EVENT_BY_OUTSIDER = 1 << 4,     /* wake: a thread that is not recorded */
    EVENT_IN_KERNEL = 1 << 5,       /* sample */
    EVENT_FROM_IDLE = 1 << 6,       /* run: the CPU had nothing to do */
    EVENT_IN_FUTEX = 1 << 7,        /* wake and sample: made in a futex call */
    EVENT_POLLING = 1 << 8,         /* sample: in a loop that only waits for memory to change */
    EVENT_LOCKING = 1 << 9,         /* sample: that loop takes a lock */
    /* Wake: not seen, so it serves the analysis but is never shown. Run: it is not known what had
     * the CPU. Sample: it stands for time in which none could be taken. */
    EVENT_PRESUMED = 1 << 10,
    EVENT_MAY_POLL = 1 << 11, /* sample: in a loop that polls, unless it does work in some rounds */
};

/* The flags of an EVENT_ACCESS. */
enum access_flag {
    ACCESS_WRITES = 1 << 0,
    ACCESS_STALLS = 1 << 1,     /* the sample's time is that of this access */
    ACCESS_HOT = 1 << 2,        /* a recent sample stalled on the same cache line */
    ACCESS_SEQUENTIAL = 1 << 3, /* it is not hot, and its loop goes on in small steps */
    ACCESS_FORESEEN = 1 << 4,   /* the address is that of the next access, which it leads to */
    ACCESS_WATCHED = 1 << 5,    /* it was seen by a watchpoint */
    ACCESS_NAMED = 1 << 6,      /* a name for the address was looked for */
    ACCESS_RENEWED = 1 << 7, /* its line is now in another mapping, or a block from another site */
};

enum {
    CACHE_LINE_BYTES = 64,
    WATCHED_BYTES = 8,
};

struct event_record {
    uint64_t time_ns;
    /* Sample: the nanoseconds of CPU time that it stands for. Gap end: the events lost. */
    uint64_t amount;
    /* Preempt, block and exit: what the thread's CPU clock gained since it got the CPU, less the
     * time that passed. A hypervisor's stolen time makes it negative; the kernel charging a
     * wake-up's latency to the woken thread makes it positive. Small ones may be saved up. */
    int64_t cpu_adjust_ns;
    /* Sample: the word of its futex call, polling loop or atomic instruction, or 0. */
    uint64_t address;
    uint32_t kind; /* enum event_kind */
    uint32_t cpu;
    uint32_t thread;
    uint32_t other;
    uint32_t stack;        /* in user space */
    uint32_t kernel_stack; /* sample and block; that of a block ends in scheduler and BPF frames */
    uint32_t call;         /* block; 0 outside a system call, as in a page fault */
    uint32_t flags;        /* enum event_flag */
    uint32_t owner;        /* block: the thread that has the lock or is being joined, if known */
    /* A polled block: the waits that it stands for, less one. So -1 is a piece of another. */
    int32_t further_waits;
};

/* A named function is identified by its module, name and definition, and has a row for each stretch
 * of code that it owns or, with size 0, for being inlined. One without a name is identified by its
 * module and range; with size 0 it is all of the module's code that has no range either. */
struct function_record {
    uint32_t id;
    uint32_t module;
    const char *name;
    const char *file; /* of its definition */
    uint32_t line;
    uint64_t address;
    uint64_t size;
    uint32_t identity; /* without a definition, stands in for it; 0 when unknown */
};

/* One frame of a location. A location's rows are adjacent, in one chunk, innermost first: all but
 * the last are inlined. */
struct symbol_record {
    uint32_t location;
    uint32_t function;
    const char *file;
    uint32_t line;
    const char *callee; /* in the first row: the imported function that is called there */
};

/* From the least to the most telling. */
enum name_source {
    NAME_NONE = 0,    /* all that is known is the module */
    NAME_POINTER = 1, /* a variable that points at it: "*lock" */
    NAME_LOCAL = 2,   /* a variable on a stack: "state.lock" */
    NAME_FIELD = 3,   /* the type around it: "queue.lock" */
    NAME_SYMBOL = 4,  /* a global, without its fields: "cache" */
    NAME_GLOBAL = 5,  /* "shards[3].mu" */
};

/* What a process called a word that it waited, spun or stalled on at `time_ns`. */
struct data_name_record {
    uint64_t time_ns;
    uint32_t process;
    uint64_t address;
    uint32_t module; /* whose data holds it, or 0 */
    uint32_t source; /* enum name_source */
    const char *name;
    const char *type; /* of what has that name */
    uint64_t offset;  /* of the word within that */
    /* The outermost structure that has the word, if that is known: its size and the word's place.
     */
    uint64_t owner_size;
    uint64_t owner_offset;
};

enum region_kind {
    REGION_SHARED = 0, /* a mapping that other processes may have too */
    REGION_BLOCK = 1,  /* of the heap */
};

/* Memory around an address that a process stalled on at `time_ns`. */
struct region_record {
    uint64_t time_ns;
    uint32_t process;
    uint32_t kind; /* enum region_kind */
    uint64_t address;
    uint64_t size;
    uint32_t stack; /* that allocated a block; STACK_NONE where an earlier row's has gone */
    /* Of a mapping: its file, and where in that it begins. Without one, an earlier row's has gone.
     */
    const char *file_name;
    uint64_t device;
    uint64_t file_number;
    uint64_t file_offset;
};

/* Where a CPU is. Cores are numbered through the whole machine. */
struct cpu_record {
    uint32_t cpu;
    uint32_t core;
    uint32_t socket;
};

/* A moment that the user named or, with `paused_ns`, a pause. One pause may have several rows. */
struct mark_record {
    uint64_t time_ns;
    uint64_t paused_ns;
    const char *name;
};

/* What else went on since the last row. */
struct load_record {
    uint64_t time_ns;
    uint64_t watched_ns;      /* the CPUs that the program may use, times the time */
    uint64_t idle_ns;         /* the part of that in which nothing at all ran */
    uint64_t throttled_ns;    /* for which a control group's quota held CPUs back */
    uint32_t quota_millicpus; /* 0 without a quota */
};

/* The machine code of a function that is on a sample's stack. */
struct code_record {
    uint32_t function;
    uint64_t address;
    struct bytes code;
};

/* From `address` up to the next row's, that function's code belongs to this line. */
struct line_record {
    uint32_t function;
    uint64_t address;
    const char *file;
    uint32_t line;
};

/* A source file as it was during the recording. One that could not be read has no row. */
struct source_record {
    const char *path;
    uint64_t hash;            /* XXH3, 64 bits, of its contents */
    uint32_t newer_than_code; /* 1 when it was changed after the binary was written */
};

/* Something that the user should know about this recording, as a sentence. */
struct note_record {
    const char *text;
};

/* Every event before this time is in the file. A partial recording ends at the last of these, or
 * at its last event if that is later. */
struct progress_record {
    uint64_t time_ns;
};

enum end_reason {
    END_EXITED = 0,      /* `status` is the program's exit status */
    END_KILLED = 1,      /* `status` is the signal that ended it */
    END_DURATION = 2,    /* the time limit; the program ran on */
    END_INTERRUPTED = 3, /* by signal `status` to the recorder; the program ran on; partial */
    END_STOPPED = 4,     /* by `weft ctl`, or a signal while attached; the program ran on */
    END_GONE = 5,        /* the process that was attached to ended, with an unknown status */
};

/* The last row. A recording without it is partial. */
struct end_record {
    uint64_t time_ns;
    uint32_t reason; /* enum end_reason */
    uint32_t status;
    uint64_t walks;        /* stacks that the collector took */
    uint64_t walks_missed; /* those that it had to send raw */
};
