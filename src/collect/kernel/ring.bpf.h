/* The writing side of a CPU's channel. Call these with interrupts off, or the channel taken. */
#pragma once

#include "collect/kernel/channel.h"
#include "collect/kernel/kernel_types.bpf.h"

enum {
    /* A process that misses this often between two drains is worth teaching at once. Fewer misses
     * cost less than waking the recorder does. */
    COPIES_PER_DOORBELL = 16,
    /* Starts, exits and gaps may fill the ring up to this. */
    LAST_RESERVE_BYTES = 1024,
};

/* A power of two, set before loading. */
const volatile __u64 ring_size;

/* The loader sets the sizes. */
struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE);
    __uint(key_size, sizeof(__u32));
} channels SEC(".maps");

/* Carries no data: it is the one way to wake the recorder from inside the scheduler. */
struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, 1 << 16);
} doorbell SEC(".maps");

INLINE __u64 lower(__u64 first, __u64 second)
{
    return first < second ? first : second;
}

INLINE __u64 higher(__u64 first, __u64 second)
{
    return first > second ? first : second;
}

INLINE __u64 mix(__u64 hash, __u64 value)
{
    hash = (hash ^ value) * HASH_MULTIPLIER;
    return hash ^ hash >> 29;
}

INLINE struct channel *channel_of(__u32 cpu)
{
    return bpf_map_lookup_elem(&channels, &cpu);
}

INLINE void ring_doorbell(void)
{
    __u64 nothing = 0;
    bpf_ringbuf_output(&doorbell, &nothing, sizeof nothing, BPF_RB_FORCE_WAKEUP);
}

INLINE __u64 ring_backlog(const struct channel *channel)
{
    return channel->next - *(const volatile __u64 *)&channel->tail;
}

/* Where the next record goes. It is part of the ring only after ring_append. */
INLINE void *ring_next(struct channel *channel)
{
    return channel->ring + (channel->next & (ring_size - 1));
}

INLINE void ring_append(struct channel *channel, struct raw_header *header, enum raw_kind kind,
                        __u32 flags, __u64 size, __u64 time_ns)
{
    *header = (struct raw_header){(__u32)size, (__u8)kind, (__u8)flags, 0, time_ns};
    channel->next += size;
}

INLINE void ring_publish(struct channel *channel)
{
    STORE_RELEASE(&channel->head, channel->next);

    __u64 drain = *(volatile __u64 *)&channel->drain_count;
    if (drain != channel->copies_at_drain) {
        channel->copies_at_drain = drain;
        channel->copies_since_drain = 0;
        channel->inspections_since_drain = 0;
    }
    bool wanted =
        channel->copies_since_drain >= COPIES_PER_DOORBELL || ring_backlog(channel) > ring_size / 8;
    if (wanted && channel->drain_asked_for != drain + 1) {
        channel->drain_asked_for = drain + 1;
        ring_doorbell();
    }
}

INLINE bool ring_has_last_reserve(const struct channel *channel)
{
    return ring_backlog(channel) < ring_size - LAST_RESERVE_BYTES;
}

INLINE void ring_append_gap(struct channel *channel, enum raw_kind kind, __u64 time_ns)
{
    struct raw_event *event = ring_next(channel);
    *event = (struct raw_event){.amount = channel->lost_count};
    ring_append(channel, &event->header, kind, 0, sizeof *event, time_ns);
}

/* A gap stays open until the ring is half empty, so that an overload makes a few long gaps. */
INLINE void ring_close_gap(struct channel *channel, __u64 time_ns)
{
    if (channel->lost_count == 0 || ring_backlog(channel) > ring_size / 2)
        return;
    ring_append_gap(channel, RAW_GAP_END, time_ns);
    channel->lost_count = 0;
}

INLINE bool ring_has_room(const struct channel *channel)
{
    return ring_backlog(channel) < ring_size - ring_size / 8;
}

/* Whether an event and its stacks may be written. If not, it is counted as lost. */
INLINE bool ring_admit(struct channel *channel, __u64 time_ns)
{
    ring_close_gap(channel, time_ns);
    if (channel->lost_count == 0) {
        if (ring_has_room(channel))
            return true;
        ring_append_gap(channel, RAW_GAP_BEGIN, time_ns);
    }
    channel->lost_count++;
    return false;
}

/* Holds `key` if this CPU has sent that stack. */
INLINE __u64 *ring_sent_slot(struct channel *channel, __u64 key)
{
    return &channel->sent_keys[key >> 32 & (SENT_KEY_COUNT - 1)];
}

/* Whether this CPU has sent the stack with this key. The caller must send it if not. */
INLINE bool ring_note_key(struct channel *channel, __u64 key)
{
    __u64 *slot = ring_sent_slot(channel, key);
    if (*slot == key)
        return true;
    *slot = key;
    return false;
}
