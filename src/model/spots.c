#include "model/spots.h"

#include "base/order.h"
#include "model/labels.h"
#include "model/stacks.h"
#include "model/words.h"

#define LEAST_NAMED_SHARE 0.25

enum {
    LISTED_VARIABLE_LIMIT = 3,
    /* Only memory that is allocated again and again has more regions that overlap. */
    EXAMINED_REGION_LIMIT = 1024,
};

static uint32_t process_of(const struct profile *profile, const struct access_sum *sum)
{
    return profile_usage(profile, sum->usage)->thread->process;
}

static int compare_regions(const void *first_pointer, const void *second_pointer)
{
    const struct region_record *first = first_pointer;
    const struct region_record *second = second_pointer;
    return compare_numbers(first->kind, second->kind) ?: compare_numbers(first->process, second->process)
           ?: compare_numbers(first->address, second->address) ?: compare_numbers(first->time_ns, second->time_ns);
}

/* Of those that begin nearest below the address, the last to be declared by then. */
static const struct region_record *find_region(const struct profile *profile, enum region_kind kind,
                                               uint32_t process, uint64_t address, uint64_t time_ns)
{
    const GArray *regions = profile->accesses.regions;
    const struct region_record *all = (const struct region_record *)regions->data;
    const struct region_record *best = NULL;
    size_t end = array_count_before(
        regions, &(struct region_record){UINT64_MAX, process, kind, address}, compare_regions);
    for (size_t i = end; i-- > 0 && end - i <= EXAMINED_REGION_LIMIT && all[i].kind == kind &&
                         all[i].process == process;) {
        if (address - all[i].address < all[i].size && all[i].time_ns <= time_ns &&
            (!best || all[i].time_ns > best->time_ns))
            best = &all[i];
    }
    return best && (best->file_number || best->stack != STACK_NONE) ? best : NULL;
}

static void join_users(struct profile *profile, struct pair_map *lines)
{
    struct accesses *accesses = &profile->accesses;
    struct pair_map files = {0};
    for (uint32_t i = 0; i < accesses->users->len; i++) {
        struct line_user *user = accesses_user(accesses, i);
        const struct thread *thread = profile_thread(profile, user->thread);
        const struct region_record *shared =
            find_region(profile, REGION_SHARED, thread->process, user->address, user->until_ns);
        uint64_t space = (uint64_t)user->era << 32 | thread->process;
        uint64_t place = user->address;
        if (shared) {
            space = (uint64_t)pair_map_number(&files, shared->device, shared->file_number) << 32;
            place += shared->file_offset - shared->address;
        }
        uint64_t id = pair_map_get(lines, space, place);
        user->line = id ? accesses->spots->pdata[id - 1] : accesses_add_spot(accesses);
        pair_map_set(lines, space, place, user->line->id + 1);
        pair_map_set(lines, (uint64_t)user->era << 32 | thread->process, user->address,
                     user->line->id + 1);
        user->line->address = user->line->address ?: user->address;
        user->line->shared = shared;
        user->line->user_count += user->sighting_count || user->watched_bytes;
    }
    pair_map_deinit(&files);
}

static void find_locks(const struct profile *profile, const struct pair_map *lines)
{
    for (uint32_t id = 1; id <= profile->objects->len; id++) {
        const struct object *object = profile_object(profile, id);
        uint64_t line =
            pair_map_get(lines, profile_usage(profile, object->example->usage)->thread->process,
                         object->address - object->address % CACHE_LINE_BYTES);
        if (line && object->is_lock && object->is_contended &&
            (object->has_two_threads || object->wait_count))
            ((struct spot *)profile->accesses.spots->pdata[line - 1])->lock = object;
    }
}

static void add_to_spot(struct spot *spot, const struct access_sum *sum)
{
    spot->stall_count += sum->sample ? sum->count : 0;
    spot->stall_ns += sum->stall_ns;
    spot->block = spot->block ?: sum->block;
}

const char *spots_field(const struct access_sum *sum)
{
    return sum->name && *sum->name->name ? sum->name->name : NULL;
}

/* How much of a name it has in common with another, in whole members and indexes. */
static size_t common_length(const char *first, size_t length, const char *second)
{
    size_t common = 0;
    for (size_t at = 0; at <= length; at++) {
        if ((at == length || strchr(".[", first[at])) && strchr(".[", second[at]))
            common = at;
        if (at == length || first[at] != second[at])
            break;
    }
    return common;
}

/* The names in one spot, each cut to what it shares with others of the same variable or type. */
struct stems {
    const char *names[LISTED_VARIABLE_LIMIT];
    size_t lengths[LISTED_VARIABLE_LIMIT];
    const struct access_sum *heaviest;
    uint64_t named_ns;
};

static void add_stem(struct stems *stems, const struct access_sum *sum)
{
    if (!stems->heaviest || sum->stall_ns > stems->heaviest->stall_ns)
        stems->heaviest = sum;
    const char *name = spots_field(sum);
    stems->named_ns += name ? sum->stall_ns : 0;
    for (size_t i = 0; name && i < LISTED_VARIABLE_LIMIT; i++) {
        size_t length = stems->names[i] ? common_length(stems->names[i], stems->lengths[i], name)
                                        : strlen(name);
        if (length) {
            stems->names[i] = stems->names[i] ?: name;
            stems->lengths[i] = length;
            return;
        }
    }
}

static char *describe_unnamed(const struct code *code, const struct spot *spot, uint32_t stack)
{
    const struct frame *maker = spot->block ? stack_user_frame(code, spot->block->stack) : NULL;
    const struct frame *user = stack_user_frame(code, stack);
    if (maker)
        return g_strdup_printf("memory allocated in %s", maker->function->plain);
    return g_strdup_printf("%smemory%s%s", spot->shared ? "shared " : "", user ? " used in " : "",
                           user ? user->function->plain : "");
}

static void label(struct code *code, struct spot *spot, const struct stems *stems)
{
    g_autoptr(GString) names = g_string_new(NULL);
    for (size_t i = 0; i < LISTED_VARIABLE_LIMIT && stems->names[i]; i++)
        g_string_append_printf(names, "%s%.*s", i ? ", " : "", (int)stems->lengths[i],
                               stems->names[i]);
    /* A bystander's name would mislead. */
    spot->is_named =
        names->len > 0 && (double)stems->named_ns >= LEAST_NAMED_SHARE * (double)spot->stall_ns;
    g_autofree char *family =
        spot->is_named
            ? label_without_indexes(names->str)
            : describe_unnamed(code, spot, stems->heaviest ? stems->heaviest->stack : STACK_NONE);
    spot->label = code_intern(code, spot->is_named && spot->address ? names->str : family);
    /* One line of an array has several of its elements, and another only one. */
    while (g_str_has_suffix(family, "[]"))
        family[strlen(family) - strlen("[]")] = '\0';
    spot->family = code_intern(code, family);
    if (!spot->address)
        spot->label = spot->family;
}

static void find_names(const struct profile *profile)
{
    const struct accesses *accesses = &profile->accesses;
    g_autofree const struct data_name_record **names =
        g_new0(const struct data_name_record *, profile->code.stacks->len);
    for (uint32_t i = 0; i < accesses->sums->len; i++) {
        struct access_sum *sum = accesses_sum(accesses, i);
        sum->name = words_find_name(profile, process_of(profile, sum), sum->address, sum->last_ns);
        words_agree(&names[sum->stack], sum->name);
    }
    for (uint32_t i = 0; i < accesses->sums->len; i++) {
        struct access_sum *sum = accesses_sum(accesses, i);
        sum->name = sum->name ?: words_shared_name(names[sum->stack]);
    }
}

void spots_assign(struct profile *profile)
{
    struct accesses *accesses = &profile->accesses;
    struct pair_map lines = {0};
    g_array_sort(accesses->regions, compare_regions);
    join_users(profile, &lines);
    find_locks(profile, &lines);
    pair_map_deinit(&lines);
    find_names(profile);

    g_autofree struct stems *stems = g_new0(struct stems, accesses->spots->len + 1);
    for (uint32_t i = 0; i < accesses->sums->len; i++) {
        struct access_sum *sum = accesses_sum(accesses, i);
        const struct sample *sample = sum->sample ? profile_sample(profile, sum->sample - 1) : NULL;
        if (sample)
            sum->stall_ns = (uint64_t)((double)sum->stall_ns * sample_scale(sample));
        sum->block = find_region(profile, REGION_BLOCK, process_of(profile, sum), sum->address,
                                 sum->last_ns);
        struct spot *spots[] = {accesses_line(accesses, sum), sum->range};
        for (size_t at = 0; at < G_N_ELEMENTS(spots); at++) {
            if (!spots[at])
                continue;
            add_to_spot(spots[at], sum);
            add_stem(&stems[spots[at]->id], sum);
        }
    }
    for (uint32_t id = 0; id < accesses->spots->len; id++)
        label(&profile->code, accesses->spots->pdata[id], &stems[id]);
}
