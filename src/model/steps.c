#include "model/steps.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/cleanup.h"
#include "base/error.h"

#define BLOCK_BYTES (STEPS_PER_BLOCK * sizeof(struct step))
/* Other programs, the recorded one among them, may be writing to the same disk. */
#define SPARED_BYTES (UINT64_C(256) << 20)

void steps_init(struct steps *steps, uint64_t begin_ns)
{
    steps->begin_ns = begin_ns;
    steps->end_ns = begin_ns;
    steps->block = g_malloc(BLOCK_BYTES);
    steps->fd = -1;
}

void steps_deinit(struct steps *steps)
{
    if (steps->block)
        close_fd(&steps->fd);
    g_clear_pointer(&steps->block, g_free);
    g_clear_error(&steps->failure);
}

/* /tmp is often memory. */
static const char *temporary_folder(void)
{
    const char *folder = g_getenv("TMPDIR");
    if (folder && *folder)
        return folder;
    return access("/var/tmp", W_OK) == 0 ? "/var/tmp" : "/tmp";
}

static bool write_block(struct steps *steps)
{
    if (steps->fd < 0) {
        g_autofree char *path = g_build_filename(temporary_folder(), "weft-XXXXXX", NULL);
        steps->fd = g_mkstemp_full(path, O_RDWR | O_CLOEXEC, 0600);
        if (steps->fd < 0 || g_unlink(path) != 0)
            return false;
    }
    struct statvfs disk;
    bool is_nearly_full =
        fstatvfs(steps->fd, &disk) == 0 && disk.f_blocks > 0 &&
        disk.f_bavail * disk.f_frsize < MIN(SPARED_BYTES, disk.f_blocks * disk.f_frsize / 4);
    errno = ENOSPC; /* which is also what a short write means */
    return !is_nearly_full && write(steps->fd, steps->block, BLOCK_BYTES) == BLOCK_BYTES;
}

void steps_spill(struct steps *steps)
{
    if (!steps->failure && !write_block(steps))
        error_set_system(&steps->failure, errno,
                         "cannot write a temporary file in %s (TMPDIR chooses another folder)",
                         temporary_folder());
    steps->spilled_blocks++;
    steps->count = 0;
}

bool steps_visit(const struct steps *steps, enum direction direction, block_visitor *visit,
                 void *context, GError **error)
{
    if (steps->failure)
        return error_set(error, "%s", steps->failure->message);
    if (direction == BACKWARDS)
        visit(context, steps->block, steps->count);
    g_autofree struct step *block = steps->spilled_blocks ? g_malloc(BLOCK_BYTES) : NULL;
    for (uint64_t done = 0; done < steps->spilled_blocks; done++) {
        uint64_t index = direction == FORWARDS ? done : steps->spilled_blocks - 1 - done;
        if (pread(steps->fd, block, BLOCK_BYTES, (off_t)(index * BLOCK_BYTES)) != BLOCK_BYTES)
            return error_set_system(error, errno, "cannot read a temporary file");
        visit(context, block, STEPS_PER_BLOCK);
    }
    if (direction == FORWARDS)
        visit(context, steps->block, steps->count);
    return true;
}
