#include "collect/trimmer.h"

#include <fcntl.h>

#include "base/cleanup.h"
#include "base/error.h"
#include "base/units.h"
#include "collect/control.h"

/* The file has up to one of these more than was asked for, and each is copied this many times. */
#define SEGMENTS_KEPT 5
/* Each segment sends and names its stacks again, which takes some tens of milliseconds. */
#define SHORTEST_SEGMENT_NS (200 * NS_PER_MS)

struct handover {
    struct trimmer *trimmer;
    struct successor successor;
    int control;
};

uint64_t trimmer_segment_length_ns(uint64_t keep_ns)
{
    return keep_ns ? MAX(keep_ns / SEGMENTS_KEPT, SHORTEST_SEGMENT_NS) : 0;
}

static void handover_deinit(struct handover *handover)
{
    successor_deinit(&handover->successor);
    close_fd(&handover->control);
}

static bool publish(void *context, GError **error)
{
    struct handover *handover = context;
    if (!successor_publish(&handover->successor, error))
        return false;
    if (handover->control >= 0)
        dup3(handover->control, handover->trimmer->control, O_CLOEXEC);
    return true;
}

/* Returns an error, or NULL. */
static void *trim(void *context)
{
    struct trimmer *trimmer = context;
    GError *error = NULL;
    CLEANUP(handover_deinit) struct handover handover = {trimmer, .control = -1};
    int fd = successor_open(&handover.successor, trimmer->file, trimmer->fd, &error);
    if (fd >= 0 && trimmer->control >= 0)
        handover.control = control_listen(fd, NULL);
    struct recording_move move = {fd, trimmer->from_ns, publish, &handover};
    if (fd >= 0 && recording_writer_move(trimmer->writer, &move, &error))
        trimmer->fd = fd;
    trimmer->is_busy = false;
    return error;
}

bool trimmer_finish(struct trimmer *trimmer, GError **error)
{
    g_autoptr(GError) failure =
        trimmer->thread ? g_thread_join(g_steal_pointer(&trimmer->thread)) : NULL;
    if (!failure || trimmer->has_failed)
        return true;
    trimmer->has_failed = true;
    return error_set(error, "%s; the recording keeps more than was asked while that lasts",
                     failure->message);
}

bool trimmer_advance(struct trimmer *trimmer, uint64_t written_ns, GError **error)
{
    if (!trimmer->keep_ns || written_ns <= trimmer->keep_ns || trimmer->is_busy)
        return true;
    bool went_well = trimmer_finish(trimmer, error);
    uint64_t from_ns = recording_writer_segment_at(trimmer->writer, written_ns - trimmer->keep_ns);
    /* A program with very many stacks fills segments faster than is worth a copy. */
    if (from_ns < trimmer->from_ns + trimmer_segment_length_ns(trimmer->keep_ns))
        return went_well;
    trimmer->from_ns = from_ns;
    trimmer->is_busy = true;
    trimmer->thread = g_thread_try_new("weft-trimming", trim, trimmer, NULL);
    if (!trimmer->thread)
        trimmer->is_busy = false;
    return went_well;
}
