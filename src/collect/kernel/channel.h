/* What the BPF programs and the recorder share: one channel per CPU, the records in its ring, and
 * the tables that the recorder fills for the walker.
 *
 * Every program that writes a CPU's ring runs with interrupts off, so it has one writer at a time,
 * needs no lock and is in time order. A record is published before anything that it causes can
 * happen on another CPU. Thread ids here are the kernel's own, not those of a PID namespace. */
#pragma once

#include "symbols/unwind/rule.h"

enum {
    TASK_ID_LIMIT = 1 << 22, /* the kernel's PID_MAX_LIMIT */
    STACK_FRAME_LIMIT = 4096,
    KERNEL_FRAME_LIMIT = 64,
    STACK_PAGE_SIZE = 4096,
    RED_ZONE_SIZE = 128, /* below the stack pointer, where a function may keep what it likes */
    /* With the red zone, this holds the variables of a few unoptimised frames. */
    SAMPLED_STACK_SIZE = 512,
    /* With four ways, 2,000 hot return addresses overflow a set in one run of 300. */
    RULE_SET_COUNT = 1 << 14,
    RULE_WAYS = 4,
    STACK_WINDOW_SIZE = 2 * STACK_PAGE_SIZE,
    SHAPE_COUNT = 512,
    SHAPE_SLOT_LIMIT = 113, /* makes a shape 256 bytes */
    SENT_KEY_COUNT = 1 << 13,
    LAYOUT_SLOT_COUNT = 1 << 13, /* process ids are given out in order, so live ones rarely clash */
    HOLE_SET_COUNT = 256,
    HOLE_WAYS = 8,
    ENTRY_STUB_COUNT = 16,
    INSPECTED_COUNT = 1 << 10,
    FILE_SLOT_COUNT = 256,
    FILE_NAME_LIMIT = 4096,
    THREAD_NAME_SIZE = 16,
    SYMBOL_NAME_SIZE = 256,
    /* For the allocator's probes, while one that was preempted has its CPU's channel. */
    SPARE_CHANNEL_COUNT = 12,
    /* The most that one event adds to a ring, without a stack copy. */
    EVENT_BYTE_LIMIT = 40 << 10,
};

enum raw_kind {
    RAW_RUN,
    RAW_PREEMPT,
    RAW_BLOCK, /* struct raw_block */
    RAW_EXIT,
    RAW_WAKE,
    RAW_SAMPLE,     /* struct raw_sample */
    RAW_THREAD,     /* struct raw_thread */
    RAW_ALLOCATING, /* these three are a struct raw_heap_call */
    RAW_ALLOCATED,
    RAW_FREEING,
    RAW_STACK,        /* struct raw_stack */
    RAW_KERNEL_STACK, /* struct raw_kernel_stack */
    RAW_FILE,         /* struct raw_file */
    RAW_GAP_BEGIN,
    RAW_GAP_END,
};

enum raw_flag {
    RAW_UNINTERRUPTIBLE = 1 << 0,
    RAW_STOPPED = 1 << 1,
    RAW_YIELDED = 1 << 2,
    RAW_BY_INTERRUPT = 1 << 3,
    RAW_BY_OUTSIDER = 1 << 4,
    RAW_IN_KERNEL = 1 << 5,
    RAW_FROM_IDLE = 1 << 6,
    RAW_IN_FUTEX = 1 << 7,
};

/* A stack's key is its hash, or one of these. */
enum stack_key {
    KEY_NONE,
    KEY_JUST_COPIED, /* the last stack of its kind in the ring, which has no hash */
    KEY_UNSUPPORTED,
    KEY_FIRST_HASH = 8,
};

/* How the walker's part of a stack ends, after the values of enum unwind_stop. */
enum raw_stack_end {
    RAW_END_TOO_DEEP = 16,
    RAW_END_UNREADABLE,
    RAW_END_LOST,
    RAW_END_MISS,     /* a copy follows, from the frame whose rule is not known */
    RAW_END_OVERLOAD, /* it would, but the ring is too full */
};

struct raw_header {
    __u32 size;
    __u8 kind;
    __u8 flags;
    __u16 allowed_cpus; /* of the thread that leaves a CPU, is sampled or is announced; else 0 */
    __u64 time_ns;
};

/* The fields mean what they do in struct event_record. */
struct raw_event {
    struct raw_header header;
    __u32 thread;
    __u32 other;
    __u64 stack_key;
    __u64 amount; /* leaving a CPU: the thread's CPU clock; sample: the period; gap end: the loss */
};

struct raw_sample {
    struct raw_event event;
    __u64 kernel_key;
    __u64 registers[REGISTER_COUNT]; /* those of user space, in DWARF's order */
    __u64 stack_address;             /* of the next member, or 0 if that could not be read */
    __u8 stack[SAMPLED_STACK_SIZE];
};

struct raw_block {
    struct raw_event event;
    __u64 kernel_key;
    __s32 call_number; /* negative outside a system call */
    /* In a futex call, what may be the id of the owner, as the program sees it. In any other, the
     * slot of the file plus one, if the first argument could be a descriptor. */
    __u32 target;
    __u64 arguments[6];
};

/* Fills a slot of the CPU's files. Followed by the names in its path, innermost first and each with
 * its zero, or by a Unix socket's address. */
struct raw_file {
    struct raw_header header;
    __u64 number;
    __u32 mode;
    __u32 slot;
    __u16 name_size;
    __u16 family;
    __u16 socket_type;
    __u16 own_port;
    __u16 peer_port; /* in network order */
    bool is_accepted;
    bool reaches_root;
    _Alignas(8) __u8 peer_address[16];
};

/* Like the walker, this is kept where the verifier does not track it. */
struct path_walk {
    __u64 entry;
    __u64 mount;
    __u64 size;
};

/* The first thread names the process, and a wait may name any thread as a lock's owner. */
enum census_round {
    CENSUS_FIRST_THREAD,
    CENSUS_THREADS,
    CENSUS_STATES,
    CENSUS_ROUND_LIMIT,
};

/* Comes before any other record of the thread. `event.other` is its maker, if it is new. */
struct raw_thread {
    struct raw_event event;
    __u32 process;
    __u32 exec_count;
    __u32 visible_pid; /* as the recorder's PID namespace sees them */
    __u32 visible_tid;
    __u32 own_tid;       /* as its own namespace does */
    __u32 namespace_key; /* tells that from others; 0 for the recorder's */
    char name[THREAD_NAME_SIZE];
};

/* `frame` and `loss_count` mean what they do in struct allocator_event. */
struct raw_heap_call {
    struct raw_header header;
    __u32 thread;
    __u32 process;
    __u64 stack_key;
    __u64 frame;
    __u64 address; /* of the new block once it is allocated; otherwise of one that goes, or 0 */
    __u64 size;
    __u64 loss_count;
};

/* Followed by the frames' code addresses, innermost first, and with RAW_END_MISS by a raw_copy. */
struct raw_stack {
    struct raw_header header;
    __u64 key;
    __u64 layout;
    __u32 thread;
    __u32 exec_count;
    __u32 frame_count;
    __u32 end; /* enum unwind_stop or enum raw_stack_end */
};

/* Followed by the stack's bytes, less the hole, to the end of the record. An absent page is zeros.
 */
struct raw_copy {
    __u64 registers[REGISTER_COUNT]; /* in DWARF's order */
    __u64 address;
    __u64 stack_top;
    __u64 hole_address;
    __u64 hole_size;
    __u64 has_all_registers; /* otherwise only the three of struct unwind_frame */
};

/* The inside of a large frame, which a copy leaves out. It is there if the word just below the
 * frame is the same return address as when the recorder found it. */
struct stack_hole {
    __u64 layout;
    __u64 return_address;
    __u32 depth; /* from the top of the stack down to the frame's lowest byte */
    __u32 size;
};

/* Followed by addresses, innermost first, to the end of the record. */
struct raw_kernel_stack {
    struct raw_header header;
    __u64 key;
};

/* Where the words that decided a walk were, as offsets from the innermost stack pointer. An odd
 * offset is that of a frame pointer. */
struct stack_shape {
    __u64 place; /* a hash of the layout, the innermost code address and the stack's depth */
    __u64 hash;  /* of the place, the offsets and how the walk ended */
    __u64 frame_pointer_mask; /* all ones when the walk began from the frame pointer's register */
    __u16 size;               /* of the stack up to the end of the last word */
    __u16 slot_count;
    __u16 uses_link;
    __u16 offsets[SHAPE_SLOT_LIMIT];
};

/* The state of a walk. It is here and not on the BPF stack so that the verifier need not track it.
 */
struct walker {
    __u64 layout;
    __u64 stack_pointer; /* the innermost one */
    __u64 stack_top;
    __u64 window_address;
    __u64 window_size; /* the number of bytes in it at which a word can start */
    __u64 hash;        /* of the words read */
    struct unwind_frame frame;
    __u64 link;               /* the innermost frame's register */
    __u64 frame_pointer_slot; /* where that was read, or 0 if it is still the register */
    __u64 copy_position;
    __u64 hole_address;
    __u64 hole_size;
    __u32 frame_count;
    __u32 end;
    bool has_shape;
    struct stack_shape shape;
    _Alignas(64) __u8 window[STACK_WINDOW_SIZE + 8];
    __u64 frames[STACK_FRAME_LIMIT];
};

/* `head` and `tail` count bytes. A record starts at its count modulo the ring's size, and runs on
 * into spare room after the ring instead of wrapping. Each side writes its own cache lines. */
struct channel {
    _Alignas(64) __u64 head;
    _Alignas(64) __u64 tail;
    __u64 drain_count;       /* lets the kernel ring the doorbell once for each drain */
    _Alignas(64) __u64 next; /* the head after the records being written */
    __u64 is_taken;          /* only of a channel for the allocator's probes */
    __u64 drain_asked_for;
    __u64 copies_at_drain;
    __u64 copies_since_drain;
    __u64 inspections_since_drain;
    __u64 wanted_key; /* the recorder would like a copy of this stack, at its next sample */
    struct path_walk path_walk;
    __u64 lost_count; /* in the open gap */
    __u64 walk_count;
    __u64 miss_count;
    __u64 layout_count;
    __u64 scratch; /* turns a pointer into a number, which the verifier forbids directly */
    __u32 loopback_sender;
    __u32 is_delivery_interrupted;
    __u64 entry_stubs[ENTRY_STUB_COUNT]; /* return addresses, doubled, plus 1 for an exception's */
    _Alignas(64) struct walker walker;
    _Alignas(64) struct stack_shape shapes[SHAPE_COUNT];
    __u64 sent_keys[SENT_KEY_COUNT];
    __u64 sent_files[FILE_SLOT_COUNT];
    __u64 inspected[INSPECTED_COUNT];
    _Alignas(64) __u8 ring[];
};

/* Rules are keyed by runtime address and layout. A process gets a new layout when it is made, when
 * it runs a new program and when it unmaps code, so a rule never outlives its code. */
struct layout_slot {
    __u64 layout;
    __u64 code_pages;
    __u32 process; /* 0 makes the process take a new layout */
    __u32 exec_count;
    /* The least that any thread of `storage_process` has between its stack and its descriptor. */
    __u32 storage_process;
    __u32 thread_storage_size;
};

/* `check` is the key XOR the rule, so an entry that is read while it is replaced matches nothing.
 */
struct rule_entry {
    __u64 check;
    __u64 rule;
};

struct rule_set {
    _Alignas(64) struct rule_entry ways[RULE_WAYS];
};

/* The copy of a stack ends with the page that makes its record larger than this. */
UNWIND_INLINE __u64 copy_size_limit(__u64 ring_size)
{
    return ring_size / 8;
}

UNWIND_INLINE __u64 hole_set_index(__u64 layout)
{
    return layout % HOLE_SET_COUNT;
}

#define HASH_MULTIPLIER 0x9e3779b97f4a7c15ULL

UNWIND_INLINE __u64 rule_key(__u64 layout, __u64 code_address)
{
    return layout + code_address;
}

UNWIND_INLINE __u64 rule_set_index(__u64 key)
{
    return key * HASH_MULTIPLIER >> 50;
}
_Static_assert(RULE_SET_COUNT == 1 << (64 - 50), "rule_set_index covers the table");
