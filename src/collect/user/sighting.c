#include "collect/user/sighting.h"

#include <errno.h>
#include <linux/futex.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/units.h"
#include "ingest/system_calls.h"
#include "ingest/words.h"
#include "runtimes/futex_owner.h"
#include "runtimes/linux.h"

enum {
    /* A read ends where the stack does, so only a deep one costs this much. */
    STACK_COPY_LIMIT = 128 << 10
};

static void copy_stack(struct sighting *sighting, uint32_t tid)
{
    static uint8_t bytes[STACK_COPY_LIMIT];
    struct stack_copy *copy = &sighting->copy;
    registers_set(&copy->registers, REGISTER_STACK_POINTER, sighting->place.stack_pointer);
    registers_set(&copy->registers, REGISTER_INSTRUCTION_POINTER,
                  sighting->place.instruction_pointer);
    copy->address = sighting->place.stack_pointer;
    copy->size = peek_bytes(tid, copy->address, bytes, sizeof bytes);
    copy->bytes = g_memdup2(bytes, copy->size);
}

static void read_timeout(struct sighting *sighting, uint32_t tid)
{
    const uint64_t *arguments = sighting->place.arguments;
    struct timespec time;
    if (!arguments[3] || peek_bytes(tid, arguments[3], &time, sizeof time) != sizeof time ||
        (uint64_t)time.tv_sec > UINT32_MAX)
        return;
    uint64_t time_ns = (uint64_t)time.tv_sec * NS_PER_S + (uint64_t)time.tv_nsec;
    uint32_t command = arguments[1] & FUTEX_CMD_MASK;
    if (command == FUTEX_WAIT)
        sighting->timeout_ns = time_ns;
    else if (arguments[1] & FUTEX_CLOCK_REALTIME || command == FUTEX_LOCK_PI)
        sighting->deadline_ns = time_ns - (uint64_t)g_get_real_time() * NS_PER_US + monotonic_ns();
    else
        sighting->deadline_ns = time_ns;
}

static void look_at_futex(struct sighting *sighting, uint32_t tid)
{
    const uint64_t *arguments = sighting->place.arguments;
    struct owner_place owner =
        futex_owner_place(arguments[0], (uint32_t)arguments[1], (uint32_t)arguments[2]);
    if (owner.address)
        peek_bytes(tid, owner.address, &owner.value, sizeof owner.value);
    sighting->owner = owner.value & OWNER_ID_MASK;
    sighting->reach =
        REACH_OWN_PROCESS | (arguments[1] & FUTEX_PRIVATE_FLAG ? 0 : REACH_OTHER_PROCESSES);
    read_timeout(sighting, tid);
}

/* A standard stream leads to another process, if that is recorded at all. */
static uint32_t reach_through(const struct open_file *file, uint32_t descriptor)
{
    bool is_channel = S_ISFIFO(file->mode) || strcmp(file->name, "unix socket") == 0 ||
                      strcmp(file->name, "[eventfd]") == 0;
    if (!is_channel)
        return REACH_NONE;
    return REACH_OTHER_PROCESSES | (descriptor > STDERR_FILENO ? REACH_OWN_PROCESS : 0);
}

static void look_at_other_wait(struct sighting *sighting, struct lookout *lookout,
                               struct thread_files *files)
{
    struct thread_facts facts = {0};
    thread_read_facts(files, &facts);
    sighting->flags = facts.state == 'D'                    ? EVENT_UNINTERRUPTIBLE
                      : g_ascii_toupper(facts.state) == 'T' ? EVENT_STOPPED
                                                            : 0;
    struct system_call call = system_call_describe((uint32_t)sighting->place.call_number);
    uint32_t descriptor = (uint32_t)sighting->place.arguments[0];
    if (call.name && linux_wait_kind(call.name, 0, (struct kernel_path){0}) == WAIT_CHILD)
        sighting->reach = REACH_OTHER_PROCESSES;
    else if (call.takes_descriptor &&
             open_files_describe(&lookout->files, files->tid, descriptor, &sighting->file))
        sighting->reach = reach_through(&sighting->file, descriptor);
}

static void sighting_clear(void *pointer)
{
    struct sighting *sighting = pointer;
    g_clear_pointer(&sighting->file.name, g_ref_string_release);
    g_free((void *)sighting->copy.bytes);
    g_free(sighting->addresses);
}

void haunts_clear(struct haunts *haunts)
{
    for (size_t i = 0; i < HAUNT_COUNT; i++)
        sighting_assign(&haunts->sightings[i], NULL);
}

/* The index of the one at the same depth in the same call on the same object, or of the last. */
static size_t find_haunt(const struct haunts *haunts, const struct thread_place *place,
                         bool *is_found)
{
    for (size_t i = 0; i < HAUNT_COUNT && haunts->sightings[i]; i++) {
        const struct thread_place *known = &haunts->sightings[i]->place;
        *is_found = known->stack_pointer == place->stack_pointer &&
                    known->instruction_pointer == place->instruction_pointer &&
                    known->call_number == place->call_number &&
                    known->arguments[0] == place->arguments[0];
        if (*is_found)
            return i;
    }
    return HAUNT_COUNT - 1;
}

static void remember(struct haunts *haunts, struct sighting *sighting)
{
    size_t index = find_haunt(haunts, &sighting->place, &(bool){false});
    sighting_assign(&haunts->sightings[index], NULL);
    memmove(haunts->sightings + 1, haunts->sightings, index * sizeof *haunts->sightings);
    haunts->sightings[0] = g_rc_box_acquire(sighting);
}

/* Dropping the waits that end while they are read would make short ones seem rare. So such a wait
 * counts as an earlier one in its place, without the owner that that had. */
static struct sighting *recall(const struct haunts *haunts, const struct thread_place *place,
                               uint64_t time_ns)
{
    bool is_found = false;
    struct sighting *sighting = haunts->sightings[find_haunt(haunts, place, &is_found)];
    if (!is_found)
        return NULL;
    sighting->time_ns = time_ns;
    sighting->owner = 0;
    return g_rc_box_acquire(sighting);
}

struct sighting *sighting_take(struct lookout *lookout, struct thread_files *files,
                               struct haunts *haunts)
{
    struct thread_place place;
    if (!thread_read_place(files, &place)) {
        lookout->was_refused |= errno == EPERM || errno == EACCES;
        return NULL;
    }
    /* One that is ending has no registers. */
    if (place.instruction_pointer == 0)
        return NULL;
    uint64_t time_ns = monotonic_ns();
    struct sighting *sighting = g_rc_box_new0(struct sighting);
    sighting->time_ns = time_ns;
    sighting->place = place;
    copy_stack(sighting, files->tid);
    if (place.call_number == SYS_futex)
        look_at_futex(sighting, files->tid);
    /* Had it moved on meanwhile, all that could be of another wait. */
    struct thread_place later;
    if (!thread_read_place(files, &later) || memcmp(&later, &place, sizeof place) != 0) {
        sighting_assign(&sighting, NULL);
        return recall(haunts, &place, time_ns);
    }
    /* This takes longer than many a wait lasts, and a descriptor seldom changes that soon. */
    if (place.call_number != SYS_futex)
        look_at_other_wait(sighting, lookout, files);
    remember(haunts, sighting);
    return sighting;
}

void sighting_assign(struct sighting **place, struct sighting *sighting)
{
    struct sighting *old = *place;
    *place = sighting ? g_rc_box_acquire(sighting) : NULL;
    if (old)
        g_rc_box_release_full(old, sighting_clear);
}

static void add_rows(struct sighting *sighting, struct ingest *ingest, struct process *process)
{
    sighting->stack =
        stacks_add(ingest, process, sighting->addresses, sighting->address_count, sighting->root);
    const struct thread_place *place = &sighting->place;
    if (place->call_number >= 0)
        sighting->call =
            dictionary_add_call(&ingest->dictionary, (uint32_t)place->call_number,
                                sighting->file.name ? &sighting->file : NULL, place->arguments);
    sighting->segment = ingest->dictionary.segment;
}

static void unwind_copy(struct sighting *sighting, struct ingest *ingest, struct process *process)
{
    struct walk walk;
    sighting->root = samples_unwind(ingest, process, &sighting->copy,
                                    sighting->copy.size == STACK_COPY_LIMIT, &walk);
    sighting->addresses = g_memdup2(walk.addresses, walk.count * sizeof *walk.addresses);
    sighting->address_count = walk.count;
    add_rows(sighting, ingest, process);
    if (sighting->place.call_number == SYS_futex)
        words_name_through_copy(ingest, process, sighting->stack, sighting->place.arguments[0],
                                &sighting->copy);
    g_free((void *)g_steal_pointer(&sighting->copy.bytes));
}

void sighting_describe(struct sighting *sighting, struct ingest *ingest, struct process *process,
                       struct event_record *event)
{
    if (sighting->segment == 0)
        unwind_copy(sighting, ingest, process);
    else if (sighting->segment != ingest->dictionary.segment)
        add_rows(sighting, ingest, process);
    event->stack = sighting->stack;
    event->flags = sighting->flags;
    event->call = sighting->call;
}
