/* The few kernel types that the programs read, declared by hand so that the build does not depend
 * on the build machine's kernel. libbpf relocates each field to the running kernel. */
#pragma once

#include <linux/bpf.h>
#include <linux/types.h>
#include <stdbool.h>

#include <bpf/bpf_helpers.h>

#include <bpf/bpf_core_read.h>

#include "symbols/architecture.h"

#define INLINE static inline __attribute__((always_inline, unused))

/* What is the machine's own, and the functions through which the rest reads it. */
#if IS_ARM64
#include "collect/kernel/arm64.bpf.h"
#else
#include "collect/kernel/x86_64.bpf.h"
#endif

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct mm_struct {
    unsigned long exec_vm;
    unsigned long start_code;
    unsigned long start_stack;
};

struct upid {
    int nr;
    struct pid_namespace *ns;
};

struct pid {
    unsigned int level;
    struct upid numbers[1];
};

struct sched_entity {
    __u64 sum_exec_runtime;
};

struct inode {
    unsigned short i_mode;
    unsigned long i_ino;
};

struct qstr {
    __u64 hash_len;
    const unsigned char *name;
};

struct dentry {
    struct dentry *d_parent;
    struct qstr d_name;
};

struct vfsmount {
    struct dentry *mnt_root;
};

struct mount {
    struct mount *mnt_parent;
    struct dentry *mnt_mountpoint;
    struct vfsmount mnt;
};

struct path {
    struct vfsmount *mnt;
    struct dentry *dentry;
};

struct file {
    struct inode *f_inode;
    struct path f_path;
    void *private_data;
};

struct in6_addr {
    __u8 bytes[16];
};

struct sock_common {
    __u32 skc_daddr;
    __u16 skc_dport;
    __u16 skc_num;
    unsigned short skc_family;
    struct in6_addr skc_v6_daddr;
};

struct sock {
    __u32 sk_max_ack_backlog;
};

struct socket {
    short type;
    struct sock *sk;
};

struct sockaddr_un {
    unsigned short sun_family;
};

struct unix_address {
    int len;
    struct sockaddr_un name[1];
};

struct unix_sock {
    struct unix_address *addr;
    struct sock *peer;
};

struct fdtable {
    unsigned int max_fds;
    struct file **fd;
};

struct files_struct {
    struct fdtable *fdt;
};

struct task_struct {
    unsigned int __state; // NOLINT: the kernel's name
    void *stack;
    struct sched_entity se;
    int on_cpu;
    int wake_cpu;
    int nr_cpus_allowed;
    struct mm_struct *mm;
    int pid;
    int tgid;
    struct task_struct *group_leader;
    struct pid *thread_pid;
    char comm[16];
    struct files_struct *files;
    __u64 self_exec_id;
    struct thread_struct thread;
};

struct bpf_iter__task {
    struct task_struct *task;
};

#pragma clang attribute pop

enum {
    TASK_RUNNING = 0,
    TASK_UNINTERRUPTIBLE = 0x2,
    TASK_STOPPED_OR_TRACED = 0x4 | 0x8,
    TASK_DEAD = 0x80,
    TASK_NEW = 0x800,
};

INLINE const struct pt_regs *user_registers(struct task_struct *task)
{
    return (const struct pt_regs *)bpf_task_pt_regs(task);
}

/* Reads the current task's memory or, in a program that may sleep, another's. `is_other` must be a
 * constant, so that no other program has that call. */
INLINE void read_user(void *destination, __u32 size, __u64 address, struct task_struct *task,
                      bool is_other)
{
    if (is_other)
        bpf_copy_from_user_task(destination, size, (const void *)address, task, 0);
    else
        bpf_probe_read_user(destination, size, (const void *)address);
}
