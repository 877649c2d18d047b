#include "collect/user/preload.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/utsname.h>
#include <xxhash.h>

#include "base/error.h"
#include "base/units.h"
#include "collect/user/registers.h"
#include "sampler_stamp.h" /* so that this is compiled again when it changes */

/* From this release on, both architectures raise a CPU timer's signal on the way out of the kernel.
 * Before, it could cut a system call short. Nothing but the version tells. */
#define FIRST_SAFE_KERNEL "5.14"

enum {
    DEFAULT_RATE_HZ = 250,
    /* An eighth of a second of samples at that rate. */
    SLOTS_PER_CPU = 32,
    LEAST_SLOT_COUNT = 128,
    /* The program may become another user, and would then be told that it cannot load the file. */
    FOLDER_MODE = 0755,
    FILE_MODE = 0644,
};

/* The build puts the file's folder on the assembler's search path. */
__asm__(".pushsection .rodata\n"
        "sampler_image: .incbin \"sampler.so\"\n"
        "sampler_image_end:\n"
        ".popsection");
/* Through its table of addresses, arm64 would get the start of the section for a local label. */
extern __attribute__((visibility("hidden"))) const char sampler_image[], sampler_image_end[];

uint32_t preload_rate_hz(uint32_t rate_hz)
{
    return MIN(rate_hz ?: DEFAULT_RATE_HZ, (uint32_t)(NS_PER_S / scheduler_tick_ns()));
}

/* The folder must be the user's alone, since whoever can write there can run code as them. */
static bool can_load_from(const char *folder)
{
    struct stat status;
    struct statvfs file_system;
    return g_path_is_absolute(folder) && !strpbrk(folder, " :$") &&
           g_mkdir_with_parents(folder, FOLDER_MODE) == 0 && lstat(folder, &status) == 0 &&
           S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
           !(status.st_mode & (S_IWGRP | S_IWOTH)) && statvfs(folder, &file_system) == 0 &&
           !(file_system.f_flag & ST_NOEXEC);
}

/* The file stays, since the program may go on to start others after the recorder has ended. */
static char *install_in(const char *folder)
{
    if (!can_load_from(folder))
        return NULL;
    size_t size = (uintptr_t)sampler_image_end - (uintptr_t)sampler_image;
    g_autofree char *path = g_strdup_printf("%s/weft-sampler-%016" PRIx64 ".so", folder,
                                            (uint64_t)XXH3_64bits(sampler_image, size));
    g_autofree char *present = NULL;
    gsize present_size = 0;
    bool is_there = g_file_get_contents(path, &present, &present_size, NULL) &&
                    present_size == size && memcmp(present, sampler_image, size) == 0;
    if (!is_there && !g_file_set_contents_full(path, sampler_image, (gssize)size,
                                               G_FILE_SET_CONTENTS_CONSISTENT, FILE_MODE, NULL))
        return NULL;
    return g_steal_pointer(&path);
}

static char *install(GError **error)
{
    g_autofree char *temporary = g_strdup_printf(P_tmpdir "/weft-%u", geteuid());
    g_autofree char *cache = g_build_filename(g_get_user_cache_dir(), "weft", NULL);
    char *path = install_in(temporary) ?: install_in(cache);
    if (!path)
        error_set(error, "neither %s nor %s is a folder of your own from which code may run",
                  temporary, cache);
    return path;
}

/* The segment goes when its last user does, and can be attached until then. */
static char *open_mailbox(struct preload *preload, GError **error)
{
    size_t slot_size = sizeof(uint32_t) + sizeof(struct mailbox_sample);
    int id = shmget(IPC_PRIVATE, sizeof(struct mailbox) + preload->slot_count * slot_size,
                    S_IRUSR | S_IWUSR | SHM_NORESERVE);
    struct mailbox *mailbox = shmat(id, NULL, 0);
    int failure = errno;
    shmctl(id, IPC_RMID, NULL);
    if ((intptr_t)mailbox == -1) {
        error_set_system(error, failure, "there is no shared memory for it");
        return NULL;
    }
    *mailbox = (struct mailbox){.secret = (uint64_t)g_random_int() << 32 | g_random_int(),
                                .period_ns = preload->period_ns,
                                .slot_count = preload->slot_count};
    g_autofree char *pid_namespace = g_file_read_link("/proc/self/ns/pid", NULL);
    g_strlcpy(mailbox->pid_namespace, pid_namespace ?: "", sizeof mailbox->pid_namespace);
    preload->mailbox = mailbox;
    return g_strdup_printf(MAILBOX_VARIABLE "=%d:%" PRIu64, id, mailbox->secret);
}

static void add_appended(GStrvBuilder *variables, const char *name, const char *addition)
{
    const char *value = g_getenv(name) ?: "";
    g_autofree char *variable = g_strconcat(name, "=", value, *value ? ":" : "", addition, NULL);
    g_strv_builder_add(variables, variable);
}

char **preload_init(struct preload *preload, uint32_t rate_hz, GError **error)
{
    *preload = (struct preload){
        .slot_count = MAX(SLOTS_PER_CPU * g_get_num_processors(), LEAST_SLOT_COUNT),
        .period_ns = NS_PER_S / preload_rate_hz(rate_hz),
    };
    struct utsname machine;
    if (uname(&machine) != 0 || strverscmp(machine.release, FIRST_SAFE_KERNEL) < 0) {
        error_set(error, "it would interrupt system calls before Linux " FIRST_SAFE_KERNEL);
        return NULL;
    }
    g_autofree char *path = install(error);
    g_autofree char *address = path ? open_mailbox(preload, error) : NULL;
    if (!address)
        return NULL;
    g_autoptr(GStrvBuilder) variables = g_strv_builder_new();
    g_strv_builder_add(variables, address);
    add_appended(variables, "LD_PRELOAD", path);
    /* Otherwise a program with AddressSanitizer refuses to start after any preloaded library. */
    add_appended(variables, "ASAN_OPTIONS", "verify_asan_link_order=0");
    return g_strv_builder_end(variables);
}

void preload_deinit(struct preload *preload)
{
    if (!preload->mailbox)
        return;
    preload->mailbox->state = MAILBOX_CLOSED;
    shmdt(g_steal_pointer(&preload->mailbox));
}

void preload_pause(const struct preload *preload, bool is_paused)
{
    if (preload->mailbox)
        preload->mailbox->state = is_paused ? MAILBOX_PAUSED : MAILBOX_OPEN;
}

const struct mailbox_sample *preload_peek(const struct preload *preload, uint32_t slot)
{
    if (__atomic_load_n(&preload->mailbox->slot_states[slot], __ATOMIC_ACQUIRE) != SLOT_FULL)
        return NULL;
    return mailbox_samples(preload->mailbox, preload->slot_count) + slot;
}

bool preload_is_claimed(const struct preload *preload, uint32_t slot)
{
    return __atomic_load_n(&preload->mailbox->slot_states[slot], __ATOMIC_RELAXED) == SLOT_CLAIMED;
}

void preload_release(const struct preload *preload, uint32_t slot)
{
    __atomic_store_n(&preload->mailbox->slot_states[slot], SLOT_FREE, __ATOMIC_RELEASE);
}

struct taken_sample preload_sample(const struct preload *preload,
                                   const struct mailbox_sample *sample)
{
    uint64_t size = sample->stack_size;
    struct taken_sample taken = {
        .weight_ns = MIN(sample->period_count * preload->period_ns, NS_PER_S),
        .copy = {registers_from_context(sample->registers), sample->stack_address,
                 (const uint8_t *)sample->stack, MIN(size, MAILBOX_STACK_SIZE)},
        .is_cut = size >= MAILBOX_STACK_SIZE,
    };
    taken.is_in_kernel = registers_leave_system_call(&taken.copy.registers);
    return taken;
}
