/* Usage: synthesize lock|ring|barrier|server|wide THREADS EVENTS FILE
 *
 * Writes a recording of a made-up program on up to 64 CPUs, with about that many events. Equal
 * arguments give equal files. */
#include <err.h>
#include <glib/gstdio.h>
#include <inttypes.h>

#include "synthesize_shapes.h"

static const struct shape {
    const char *name;
    void (*make)(struct maker *maker);
    uint32_t least_threads;
    uint64_t least_events;
} shapes[] = {
    {"lock", make_lock, 2, 1},
    {"ring", make_ring, 2, 1},
    {"barrier", make_barrier, 2, 1},
    {"server", make_server, SERVER_LEAST_THREADS, 1},
    {"wide", make_wide, 2, WIDE_LEAST_EVENTS},
};

static const struct shape *find_shape(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(shapes); i++) {
        if (strcmp(shapes[i].name, name) == 0)
            return &shapes[i];
    }
    return NULL;
}

static void write_recording(struct recording_writer *writer, const struct shape *shape,
                            uint32_t thread_count, uint64_t event_count)
{
    g_autoptr(GRand) dice = g_rand_new_with_seed(0);
    struct maker maker = {recording_batch_create(writer), dice, thread_count, event_count};
    shape->make(&maker);
    ADD(&maker, TABLE_END, end_record, maker.now_ns, END_DURATION);
    recording_batch_destroy(maker.batch);
}

int main(int argc, char **argv)
{
    guint64 thread_count = 0;
    guint64 event_count = 0;
    const struct shape *shape = argc == 5 ? find_shape(argv[1]) : NULL;
    if (!shape || !g_ascii_string_to_unsigned(argv[2], 10, 0, INT32_MAX, &thread_count, NULL) ||
        !g_ascii_string_to_unsigned(argv[3], 10, 0, UINT64_MAX, &event_count, NULL))
        errx(2, "usage: synthesize lock|ring|barrier|server|wide THREADS EVENTS FILE");
    if (thread_count < shape->least_threads || event_count < shape->least_events)
        errx(2, "%s needs THREADS of at least %" PRIu32 " and EVENTS of at least %" PRIu64,
             shape->name, shape->least_threads, shape->least_events);
    int fd = g_creat(argv[4], 0600);
    if (fd < 0)
        err(1, "cannot create %s", argv[4]);

    struct recording_writer *writer = recording_writer_create(fd, argv[4]);
    write_recording(writer, shape, (uint32_t)thread_count, event_count);
    GError *error = NULL;
    if (!recording_writer_check(writer, &error))
        errx(1, "%s", error->message);
    recording_writer_destroy(writer);
    return 0;
}
