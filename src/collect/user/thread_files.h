/* What /proc says about one thread. Each function fails once the thread is gone. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "ingest/tasks.h"

enum thread_file {
    THREAD_FILE_SCHEDSTAT,
    THREAD_FILE_STAT,
    THREAD_FILE_STATUS,
    THREAD_FILE_SYSCALL,
    THREAD_FILE_LIMIT,
};

/* Reading an open file takes a third of the time, so they stay open while descriptors abound. */
struct thread_files {
    uint32_t pid;
    uint32_t tid;
    int fds[THREAD_FILE_LIMIT];
};

/* The first lacks up to a tick of a present run, and the second all of a present delay. */
struct thread_clocks {
    uint64_t run_ns;
    uint64_t ready_ns;
    uint64_t run_count;
};

struct thread_facts {
    char name[TASK_NAME_SIZE];
    char state; /* 'R' when it is runnable */
    uint32_t cpu;
    uint64_t kernel_ns;    /* in steps of 10 ms */
    uint32_t thread_count; /* these three are its process's */
    uint64_t memory_size;
    uint64_t image;     /* differs after an exec; 0 when unknown */
    uint64_t family_ns; /* all CPU time, with that of the children that were waited for */
};

/* Where a thread is blocked. */
struct thread_place {
    int64_t call_number; /* negative outside a system call */
    uint64_t arguments[CALL_ARGUMENT_LIMIT];
    uint64_t stack_pointer;
    uint64_t instruction_pointer;
};

void thread_files_init(struct thread_files *files, uint32_t pid, uint32_t tid);
void thread_files_deinit(struct thread_files *files);

bool thread_read_clocks(struct thread_files *files, struct thread_clocks *clocks);
/* Also fails for one that has ended and is not yet waited for. */
bool thread_read_facts(struct thread_files *files, struct thread_facts *facts);
/* The same for the text of a thread's or a process's `stat`, which it overwrites. */
bool thread_parse_facts(char *text, struct thread_facts *facts);
bool thread_read_block_count(struct thread_files *files, uint64_t *count);
/* Sets errno: EAGAIN if it is not blocked, and EPERM or EACCES if it may not be looked into. */
bool thread_read_place(struct thread_files *files, struct thread_place *place);
/* All zeros in the recorder's own PID namespace. */
struct own_id thread_read_own_id(struct thread_files *files);
