/* Says which file a descriptor is, while the thread is blocked on it. The descriptor may be closed
 * and used again long before the recorder could ask /proc. */
#pragma once

#include "collect/kernel/ring.bpf.h"

enum {
    FILE_TYPE_MASK = 0170000,
    FILE_TYPE_SOCKET = 0140000,
    FAMILY_UNIX = 1,
    FAMILY_IPV6 = 10,
    PATH_PART_SIZE = 256,
    PATH_STEP_LIMIT = 64,
};

struct file_identity {
    const struct file *file;
    __u64 number;
    __u32 mode;
};

INLINE struct file_identity identify_file(const struct task_struct *task, __u32 descriptor)
{
    const struct fdtable *table = task->files->fdt;
    const struct file *file = NULL;
    if (descriptor >= table->max_fds)
        return (struct file_identity){0};
    bpf_probe_read_kernel(&file, sizeof(void *), table->fd + descriptor);
    const struct inode *inode = BPF_CORE_READ(file, f_inode);
    return (struct file_identity){file, BPF_CORE_READ(inode, i_ino), BPF_CORE_READ(inode, i_mode)};
}

struct path_context {
    struct channel *channel;
};

INLINE const struct mount *mount_of(const struct vfsmount *inner)
{
    return (const void *)((const char *)inner - bpf_core_field_offset(struct mount, mnt));
}

/* Writes one name of the path, or steps from the root of a mount to where it is mounted. */
static long climb_path(__u64 round, struct path_context *context)
{
    (void)round;
    struct path_walk *walk = &context->channel->path_walk;
    struct raw_file *record = ring_next(context->channel);
    const struct dentry *entry = (const void *)walk->entry;
    const struct mount *mount = (const void *)walk->mount;
    if (entry == BPF_CORE_READ(mount, mnt.mnt_root)) {
        walk->entry = (__u64)BPF_CORE_READ(mount, mnt_mountpoint);
        walk->mount = (__u64)BPF_CORE_READ(mount, mnt_parent);
        record->reaches_root = walk->mount == (__u64)mount;
        return record->reaches_root;
    }
    __u64 size = walk->size;
    if (size > FILE_NAME_LIMIT - PATH_PART_SIZE)
        return 1;
    long length = bpf_probe_read_kernel_str((char *)(record + 1) + size, PATH_PART_SIZE,
                                            BPF_CORE_READ(entry, d_name.name));
    walk->size = size + (length > 0 ? length : 0);
    walk->entry = (__u64)BPF_CORE_READ(entry, d_parent);
    return walk->entry == (__u64)entry;
}

INLINE __u64 write_path(struct channel *channel, const struct file *file)
{
    channel->path_walk = (struct path_walk){
        .entry = (__u64)BPF_CORE_READ(file, f_path.dentry),
        .mount = (__u64)mount_of(BPF_CORE_READ(file, f_path.mnt)),
    };
    bpf_loop(PATH_STEP_LIMIT, climb_path, &(struct path_context){channel}, 0);
    return lower(channel->path_walk.size, FILE_NAME_LIMIT);
}

/* Only the end that accepted a connection has the path, so the other end asks its peer. */
INLINE __u64 write_unix_address(struct raw_file *record, const struct unix_sock *socket)
{
    const struct unix_address *address = BPF_CORE_READ(socket, addr);
    record->is_accepted = address != NULL;
    const struct unix_sock *peer = (const void *)BPF_CORE_READ(socket, peer);
    if (!address)
        address = BPF_CORE_READ(peer, addr);
    __u64 size = (__u32)BPF_CORE_READ(address, len);
    barrier_var(size);
    if (size > PATH_PART_SIZE)
        return 0;
    bpf_probe_read_kernel(record + 1, size,
                          (const char *)address + bpf_core_field_offset(address->name));
    return size;
}

INLINE __u64 write_socket(struct raw_file *record, const struct file *file)
{
    const struct socket *outer = BPF_CORE_READ(file, private_data);
    const struct sock *socket = BPF_CORE_READ(outer, sk);
    const struct sock_common *common = (const void *)socket;
    record->family = BPF_CORE_READ(common, skc_family);
    record->socket_type = BPF_CORE_READ(outer, type);
    if (record->family == FAMILY_UNIX && bpf_core_type_exists(struct unix_sock))
        return write_unix_address(record, (const void *)socket);

    /* An accepted socket is a copy of its listener, backlog and all. */
    record->is_accepted = BPF_CORE_READ(socket, sk_max_ack_backlog) != 0;
    record->own_port = BPF_CORE_READ(common, skc_num);
    record->peer_port = BPF_CORE_READ(common, skc_dport);
    if (record->family == FAMILY_IPV6 && bpf_core_field_exists(common->skc_v6_daddr))
        bpf_core_read(record->peer_address, sizeof record->peer_address, &common->skc_v6_daddr);
    else
        bpf_core_read(record->peer_address, sizeof(__u32), &common->skc_daddr);
    return 0;
}

/* Returns the slot in which the recorder has the file's name, after sending that if need be. */
INLINE __u32 describe_file(struct channel *channel, struct file_identity identity, __u64 time_ns)
{
    const struct file *file = identity.file;
    __u64 name_hash = BPF_CORE_READ(file, f_path.dentry, d_name.hash_len);
    __u64 key = mix(mix((__u64)file, identity.number), name_hash);
    __u32 slot = key >> 32 & (FILE_SLOT_COUNT - 1);
    if (channel->sent_files[slot] == key)
        return slot;
    channel->sent_files[slot] = key;

    struct raw_file *record = ring_next(channel);
    *record = (struct raw_file){.number = identity.number, .mode = identity.mode, .slot = slot};
    __u64 size = (identity.mode & FILE_TYPE_MASK) == FILE_TYPE_SOCKET ? write_socket(record, file)
                                                                      : write_path(channel, file);
    record->name_size = size;
    ring_append(channel, &record->header, RAW_FILE, 0, sizeof *record + ((size + 7) & ~7ULL),
                time_ns);
    return slot;
}
