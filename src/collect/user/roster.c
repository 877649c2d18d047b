#include "collect/user/roster.h"

#include <fcntl.h>

#include "base/cleanup.h"
#include "collect/process_status.h"

void roster_init(struct roster *roster, struct story *story)
{
    *roster = (struct roster){
        .story = story,
        .threads = g_hash_table_new(NULL, NULL),
        .processes = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .shunned = g_hash_table_new(NULL, NULL),
        .load_fd = open("/proc/loadavg", O_RDONLY | O_CLOEXEC),
        .unsampled = g_ptr_array_new_with_free_func(g_free),
    };
}

void roster_clear(struct roster *roster)
{
    while (roster->active.head || roster->resting.head)
        roster_remove(roster, (roster->active.head ?: roster->resting.head)->data);
}

void roster_deinit(struct roster *roster)
{
    roster_clear(roster);
    g_hash_table_unref(roster->threads);
    g_hash_table_unref(roster->processes);
    g_hash_table_unref(roster->shunned);
    g_ptr_array_unref(roster->unsampled);
    close_fd(&roster->load_fd);
}

struct polled_thread *roster_find(const struct roster *roster, uint32_t tid)
{
    return g_hash_table_lookup(roster->threads, GUINT_TO_POINTER(tid));
}

struct polled_thread *roster_add(struct roster *roster, uint32_t pid, uint32_t tid,
                                 uint32_t maker_tid)
{
    struct polled_process *process = g_hash_table_lookup(roster->processes, GUINT_TO_POINTER(pid));
    if (!process) {
        process = g_memdup2(&(struct polled_process){pid}, sizeof *process);
        g_hash_table_insert(roster->processes, GUINT_TO_POINTER(pid), process);
    }
    process->thread_count++;
    struct polled_thread *thread = g_new(struct polled_thread, 1);
    *thread = (struct polled_thread){
        .process = process,
        .ledger = {.last.is_runnable = true, .state = THREAD_READY},
        .link.data = thread,
        .maker_tid = maker_tid,
    };
    character_init(&thread->character, pid, tid);
    g_hash_table_insert(roster->threads, GUINT_TO_POINTER(tid), thread);
    g_queue_push_tail_link(&roster->active, &thread->link);
    return thread;
}

static GQueue *queue_of(struct roster *roster, const struct polled_thread *thread)
{
    return thread->is_resting ? &roster->resting : &roster->active;
}

void roster_remove(struct roster *roster, struct polled_thread *thread)
{
    struct polled_process *process = thread->process;
    g_queue_unlink(queue_of(roster, thread), &thread->link);
    g_hash_table_remove(roster->threads, GUINT_TO_POINTER(thread->character.files.tid));
    sighting_assign(&thread->sighting, NULL);
    character_deinit(&thread->character, roster->story);
    g_free(thread);
    if (--process->thread_count > 0)
        return;
    if ((process->has_samples ? process->has_lapsed : process->run_ns >= SURELY_SAMPLED_NS) &&
        !g_ptr_array_find_with_equal_func(roster->unsampled, process->name, g_str_equal, NULL))
        g_ptr_array_add(roster->unsampled, g_strdup(process->name));
    g_hash_table_remove(roster->processes, GUINT_TO_POINTER(process->pid));
}

void roster_set_resting(struct roster *roster, struct polled_thread *thread, bool is_resting)
{
    g_queue_unlink(queue_of(roster, thread), &thread->link);
    thread->is_resting = is_resting;
    g_queue_push_tail_link(queue_of(roster, thread), &thread->link);
}

/* The file ends with the id that was last given out. A container may show a fixed one. */
void roster_begin_round(struct roster *roster)
{
    const uint32_t rounds_between_searches = 8;
    char text[128] = "";
    const char *last =
        pread(roster->load_fd, text, sizeof text - 1, 0) > 0 ? strrchr(text, ' ') : NULL;
    uint64_t last_pid = last ? strtoull(last, NULL, 10) : 0;
    roster->round++;
    if (last_pid == 0 || last_pid != roster->last_pid ||
        roster->round % rounds_between_searches == 0)
        roster->birth_round = roster->round;
    roster->last_pid = last_pid;
}

void roster_find_threads(struct roster *roster, const struct polled_thread *maker)
{
    struct polled_process *process = maker->process;
    if (process->listed_round == roster->round)
        return;
    process->listed_round = roster->round;
    g_autoptr(GArray) tids = process_threads((pid_t)process->pid);
    for (guint i = 0; i < tids->len; i++) {
        uint32_t tid = g_array_index(tids, uint32_t, i);
        if (!roster_find(roster, tid))
            roster_add(roster, process->pid, tid, maker->character.files.tid);
    }
}

static void find_children(struct roster *roster, uint32_t maker_tid, bool shuns)
{
    g_autofree char *name = g_strdup_printf("task/%u/children", maker_tid);
    g_autofree char *children = process_read_file((pid_t)maker_tid, name, NULL);
    char *next = children;
    for (uint32_t child; next && (child = (uint32_t)strtoul(next, &next, 10)) != 0;) {
        if (shuns)
            g_hash_table_add(roster->shunned, GUINT_TO_POINTER(child));
        else if (!g_hash_table_contains(roster->processes, GUINT_TO_POINTER(child)) &&
                 !g_hash_table_contains(roster->shunned, GUINT_TO_POINTER(child)))
            roster_add(roster, child, child, maker_tid);
    }
}

void roster_shun(struct roster *roster, uint32_t pid)
{
    g_hash_table_add(roster->shunned, GUINT_TO_POINTER(pid));
    g_autoptr(GList) threads = g_hash_table_get_values(roster->threads);
    for (const GList *link = threads; link; link = link->next) {
        if (((const struct polled_thread *)link->data)->process->pid == pid)
            roster_remove(roster, link->data);
    }
}

void roster_shun_children(struct roster *roster, uint32_t tid)
{
    find_children(roster, tid, true);
}

void roster_find_offspring(struct roster *roster, const struct polled_thread *thread,
                           uint32_t thread_count, bool was_away)
{
    if (thread_count != thread->process->thread_count)
        roster_find_threads(roster, thread);
    if (was_away || roster->birth_round + 1 >= roster->round)
        find_children(roster, thread->character.files.tid, false);
}
