#include "recording/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <sys/sendfile.h>

#include "base/cleanup.h"
#include "base/error.h"
#include "recording/chunk_sink.h"
#include "recording/schema.h"

/* Chunks that lie side by side and belong to one segment. */
struct extent {
    uint64_t segment_ns; /* or one of the marks in chunk_sink.h */
    uint64_t position;
    uint64_t size;
};

struct file {
    int fd;
    uint64_t size;
    uint64_t from_ns; /* segments that began before this are left out */
    GArray *extents;
};

struct recording_writer {
    GMutex mutex; /* guards the file */
    struct file file;
    char *name;
    atomic_int error_number;
};

static struct extent *extent_at(const struct file *file, guint index)
{
    return &g_array_index(file->extents, struct extent, index);
}

static void note_extent(struct file *file, uint64_t segment_ns, uint64_t size)
{
    guint count = file->extents->len;
    if (count && extent_at(file, count - 1)->segment_ns == segment_ns)
        extent_at(file, count - 1)->size += size;
    else
        g_array_append_vals(file->extents, &(struct extent){segment_ns, file->size, size}, 1);
    file->size += size;
}

void chunk_sink_append(struct recording_writer *writer, uint64_t segment_ns, struct bytes chunks)
{
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&writer->mutex);
    if (chunks.size == 0 || segment_ns < writer->file.from_ns)
        return;
    note_extent(&writer->file, segment_ns, chunks.size);
    for (size_t done = 0; done < chunks.size && writer->error_number == 0;) {
        ssize_t written = write(writer->file.fd, chunks.data + done, chunks.size - done);
        if (written >= 0)
            done += (size_t)written;
        else if (errno != EINTR)
            writer->error_number = errno;
    }
}

void chunk_sink_fail(struct recording_writer *writer, int error_number)
{
    writer->error_number = error_number;
}

struct recording_writer *recording_writer_create(int fd, const char *name)
{
    struct recording_writer *writer = g_new0(struct recording_writer, 1);
    g_mutex_init(&writer->mutex);
    writer->file = (struct file){fd, .extents = g_array_new(false, false, sizeof(struct extent))};
    writer->name = g_strdup(name);
    uint8_t header[FILE_HEADER_SIZE] = FILE_MAGIC;
    store_number(header + FILE_MAGIC_SIZE, FORMAT_VERSION, 4);
    chunk_sink_append(writer, OF_THIS_FILE, (struct bytes){header, sizeof header});
    return writer;
}

void recording_writer_destroy(struct recording_writer *writer)
{
    close_fd(&writer->file.fd);
    g_array_unref(writer->file.extents);
    g_mutex_clear(&writer->mutex);
    g_free(writer->name);
    g_free(writer);
}

bool recording_writer_check(struct recording_writer *writer, GError **error)
{
    return writer->error_number == 0 ||
           error_set_system(error, writer->error_number, "cannot write %s", writer->name);
}

uint64_t recording_writer_segment_at(struct recording_writer *writer, uint64_t time_ns)
{
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&writer->mutex);
    uint64_t segment_ns = 0;
    for (guint i = 0; i < writer->file.extents->len; i++) {
        if (extent_at(&writer->file, i)->segment_ns <= time_ns)
            segment_ns = MAX(segment_ns, extent_at(&writer->file, i)->segment_ns);
    }
    return segment_ns;
}

static void copy_extent(struct recording_writer *copy, int source_fd, struct extent extent)
{
    note_extent(&copy->file, extent.segment_ns, extent.size);
    off_t end = (off_t)(extent.position + extent.size);
    for (off_t position = (off_t)extent.position; position < end && copy->error_number == 0;) {
        ssize_t copied = sendfile(copy->file.fd, source_fd, &position, (size_t)(end - position));
        if (copied == 0 || (copied < 0 && errno != EINTR))
            copy->error_number = copied ? errno : ENODATA;
    }
}

static void write_dropped_time(struct recording_writer *copy)
{
    struct recording_batch *batch = recording_batch_create(copy);
    recording_batch_add(batch, TABLE_DROPPED, &(struct dropped_record){copy->file.from_ns});
    recording_batch_destroy(batch);
}

/* Copies what is wanted of `source` from `position` on. */
static void copy_from(struct recording_writer *copy, const struct file *source, uint64_t position)
{
    for (guint i = 0; i < source->extents->len; i++) {
        struct extent extent = *extent_at(source, i);
        uint64_t end = extent.position + extent.size;
        if (end <= position || extent.segment_ns < copy->file.from_ns ||
            extent.segment_ns == OF_THIS_FILE)
            continue;
        extent.position = MAX(extent.position, position);
        extent.size = end - extent.position;
        copy_extent(copy, source->fd, extent);
        if (extent.segment_ns == OF_THE_RUN)
            write_dropped_time(copy);
    }
}

/* Holds up no other thread. Returns how far it has come. */
static uint64_t copy_most(struct recording_writer *copy, struct recording_writer *writer)
{
    g_mutex_lock(&writer->mutex);
    struct file so_far = writer->file;
    g_autoptr(GArray) extents = g_array_copy(so_far.extents);
    g_mutex_unlock(&writer->mutex);
    so_far.extents = extents;
    copy_from(copy, &so_far, 0);
    /* ext4 would otherwise do this inside the rename, while the others wait. */
    sync_file_range(copy->file.fd, 0, 0, SYNC_FILE_RANGE_WRITE);
    return so_far.size;
}

bool recording_writer_move(struct recording_writer *writer, const struct recording_move *move,
                           GError **error)
{
    struct recording_writer *copy = recording_writer_create(move->fd, writer->name);
    copy->file.from_ns = move->from_ns;
    uint64_t position = copy_most(copy, writer);

    g_mutex_lock(&writer->mutex);
    copy_from(copy, &writer->file, position);
    bool is_moved = recording_writer_check(writer, error) && recording_writer_check(copy, error) &&
                    move->publish(move->context, error);
    if (is_moved) {
        struct file old = writer->file;
        writer->file = copy->file;
        copy->file = old;
    }
    g_mutex_unlock(&writer->mutex);
    recording_writer_destroy(copy);
    return is_moved;
}
