#include "model/words.h"

#include "base/order.h"
#include "base/units.h"
#include "model/stacks.h"
#include "runtimes/sync.h"

/* A few brief waits from another function may well be for the same lock. With this many or this
 * much on both sides, and nothing in common, the memory has been used again. */
#define ESTABLISHED_COUNT 10
#define ESTABLISHED_NS (10 * NS_PER_MS)

struct use {
    uint32_t process; /* 0 for a word that processes share */
    uint64_t word;
    struct wait *wait;
};

/* Uses of one word that overlap in time, or that turned out to be of one object. */
struct era {
    const struct use *begin;
    const struct use *end;
    uint64_t last_ns;
    uint64_t count;
    uint64_t wait_ns;
    enum wait_kind kind;
    const struct data_name_record *name;
};

struct finder {
    struct profile *profile;
    struct pair_map functions; /* by object and function: whether that waited on it or woke it */
};

static uint32_t process_of(const struct profile *profile, const struct wait *wait)
{
    return profile_usage(profile, wait->usage)->thread->process;
}

static const struct data_name_record *name_at(const struct profile *profile, uint32_t index)
{
    return &g_array_index(profile->data_names, struct data_name_record, index);
}

static int compare_names(const void *first_pointer, const void *second_pointer)
{
    const struct data_name_record *first = first_pointer;
    const struct data_name_record *second = second_pointer;
    return compare_numbers(first->process, second->process)
               ?: compare_numbers(first->address, second->address)
                      ?: compare_numbers(first->time_ns, second->time_ns);
}

static int compare_uses(const void *first_pointer, const void *second_pointer)
{
    const struct use *first = first_pointer;
    const struct use *second = second_pointer;
    return compare_numbers(first->process, second->process)
               ?: compare_numbers(first->word, second->word)
                      ?: compare_numbers(first->wait->first_ns, second->wait->first_ns);
}

/* The names of one word, in time order, are those from `*first` up to the index that is returned.
 */
static uint32_t names_of(const struct profile *profile, uint32_t process, uint64_t address,
                         uint32_t *first)
{
    *first = array_count_before(profile->data_names,
                                &(struct data_name_record){0, process, address}, compare_names);
    uint32_t end = *first;
    while (end < profile->data_names->len && name_at(profile, end)->process == process &&
           name_at(profile, end)->address == address)
        end++;
    return end;
}

static bool is_better(const struct data_name_record *name, const struct data_name_record *best)
{
    return name && (!best || name->source > best->source);
}

/* A global keeps its name. Any other name holds only for the time at which it was found. */
static const struct data_name_record *find_name(const struct finder *finder,
                                                const struct wait *wait)
{
    const struct profile *profile = finder->profile;
    const struct data_name_record *best = NULL;
    for (uint32_t i = 0, end = names_of(profile, process_of(profile, wait), wait->address, &i);
         i < end; i++) {
        const struct data_name_record *name = name_at(profile, i);
        if (name->time_ns > MAX(wait->last_ns, profile->from_ns))
            break;
        bool is_current = name->time_ns >= wait->first_ns || name->time_ns < profile->from_ns;
        if (name->module || (is_current && is_better(name, best)))
            best = name;
    }
    return best;
}

const struct data_name_record *words_find_name(const struct profile *profile, uint32_t process,
                                               uint64_t address, uint64_t time_ns)
{
    const struct data_name_record *best = NULL;
    for (uint32_t i = 0, end = names_of(profile, process, address, &i); i < end; i++) {
        const struct data_name_record *name = name_at(profile, i);
        if (!best || (name->time_ns <= time_ns && name->source >= best->source))
            best = name;
    }
    return best;
}

/* A sample may be at any word of its object, so it goes by one that was waited on. */
static uint64_t sampled_word(const struct pair_map *waited_kinds, uint32_t process,
                             const struct wait *wait)
{
    struct word_reach reach = futex_reach(wait->kind);
    for (uint64_t word = wait->address - reach.after; word <= wait->address + reach.before;
         word += sizeof(uint32_t)) {
        if (pair_map_get(waited_kinds, process, word) == wait->kind)
            return word;
    }
    return futex_main_word(wait->kind, 0, wait->address);
}

static void find_main_words(GArray *uses)
{
    struct pair_map waited_kinds = {0};
    for (uint32_t i = 0; i < uses->len; i++) {
        struct use *use = &g_array_index(uses, struct use, i);
        if (use->wait->sample)
            continue;
        use->word = futex_main_word(use->wait->kind, use->wait->traits, use->wait->address);
        pair_map_set(&waited_kinds, use->process, use->word, use->wait->kind);
    }
    for (uint32_t i = 0; i < uses->len; i++) {
        struct use *use = &g_array_index(uses, struct use, i);
        /* Without names, only the readers of a read-write lock give it away. */
        uint64_t previous = use->word - sizeof(uint32_t);
        if (use->wait->sample)
            use->word = sampled_word(&waited_kinds, use->process, use->wait);
        else if (use->wait->kind == WAIT_FUTEX &&
                 pair_map_get(&waited_kinds, use->process, previous) == WAIT_RWLOCK)
            use->word = previous;
    }
    pair_map_deinit(&waited_kinds);
}

/* A word is shared if a thread of another process woke it, or may have: it is not private. */
static GArray *list_uses(const struct profile *profile)
{
    struct pair_map shared = {0};
    for (uint32_t i = 0; i < profile->waits->len; i++) {
        const struct wait *wait = profile_wait(profile, i);
        if (wait->traits & FUTEX_IS_SHARED && wait->flags & EVENT_IN_FUTEX && wait->waker &&
            profile_thread(profile, wait->waker)->process != process_of(profile, wait))
            pair_map_set(&shared, wait->address, 0, true);
    }
    GArray *uses = g_array_new(false, false, sizeof(struct use));
    for (uint32_t i = 0; i < profile->waits->len; i++) {
        struct wait *wait = profile_wait(profile, i);
        bool is_shared = pair_map_get(&shared, wait->address, 0);
        struct use use = {is_shared ? 0 : process_of(profile, wait), .wait = wait};
        if (wait->address && wait->kind != WAIT_JOIN)
            g_array_append_val(uses, use);
    }
    pair_map_deinit(&shared);
    find_main_words(uses);
    g_array_sort(uses, compare_uses);
    return uses;
}

static bool is_vague(enum wait_kind kind)
{
    return kind == WAIT_OTHER || kind == WAIT_FUTEX;
}

static bool is_same_word(const struct use *first, const struct use *second)
{
    return first->process == second->process && first->word == second->word;
}

static struct era next_era(const struct finder *finder, const struct use *begin,
                           const struct use *end)
{
    struct era era = {begin, begin, begin->wait->last_ns};
    for (; era.end < end && is_same_word(begin, era.end) && era.end->wait->first_ns <= era.last_ns;
         era.end++) {
        const struct wait *wait = era.end->wait;
        era.last_ns = MAX(era.last_ns, wait->last_ns);
        era.count += wait->count;
        era.wait_ns += wait->wait_ns;
        /* What a wait says counts for more than what a sample does. */
        if (era.kind == WAIT_OTHER ||
            (wait->count && (!is_vague(wait->kind) || era.count == wait->count)))
            era.kind = wait->kind;
        const struct data_name_record *name = find_name(finder, wait);
        era.name = is_better(name, era.name) ? name : era.name;
    }
    return era;
}

/* Notes the era's functions as the object's if `adds`, and says whether any already was. */
static bool visit_functions(struct finder *finder, const struct era *era,
                            const struct object *object, bool adds)
{
    bool has_any = false;
    for (const struct use *use = era->begin; use < era->end; use++) {
        const struct frame *frames[] = {
            use->wait->site, stack_user_frame(&finder->profile->code, use->wait->waker_stack)};
        for (size_t i = 0; i < G_N_ELEMENTS(frames); i++) {
            if (!frames[i])
                continue;
            has_any |= pair_map_get(&finder->functions, object->id, frames[i]->function->id) != 0;
            if (adds)
                pair_map_set(&finder->functions, object->id, frames[i]->function->id, true);
        }
    }
    return has_any;
}

static bool is_established(uint64_t count, uint64_t wait_ns)
{
    return count >= ESTABLISHED_COUNT || wait_ns >= ESTABLISHED_NS;
}

/* From further out, the lock that a wrapper calls "Mutex.raw" is "Table.mutex.raw". */
static bool may_be_same(const char *first, const char *second)
{
    const char *first_fields = first + strcspn(first, ".");
    const char *second_fields = second + strcspn(second, ".");
    return first == second || (strcmp(first_fields, second_fields) != 0 &&
                               (g_str_has_suffix(first_fields, second_fields) ||
                                g_str_has_suffix(second_fields, first_fields)));
}

static bool continues(struct finder *finder, const struct object *object, const struct era *era)
{
    const struct data_name_record *name = object->data_name;
    if (name && era->name && (name->module || era->name->module))
        return name->module == era->name->module;
    if (era->count && object->wait_count && !is_vague(era->kind) && !is_vague(object->kind) &&
        era->kind != object->kind)
        return false;
    if (name && era->name && name->source == era->name->source &&
        !may_be_same(name->name, era->name->name))
        return false;
    return !is_established(object->wait_count, object->wait_ns) ||
           !is_established(era->count, era->wait_ns) || visit_functions(finder, era, object, false);
}

static void add_era(struct finder *finder, struct object *object, const struct era *era)
{
    if (object->kind == WAIT_OTHER || (era->count && (!is_vague(era->kind) || !object->wait_count)))
        object->kind = era->kind;
    object->address = era->begin->word;
    object->wait_count += era->count;
    object->wait_ns += era->wait_ns;
    object->data_name = is_better(era->name, object->data_name) ? era->name : object->data_name;
    /* A thread can be sampled on its way into the first wait of the memory's next use. */
    if (era->count || era->wait_ns)
        visit_functions(finder, era, object, true);
    for (const struct use *use = era->begin; use < era->end; use++)
        use->wait->object = object;
}

void words_agree(const struct data_name_record **agreed, const struct data_name_record *name)
{
    static const struct data_name_record disputed = {.name = ""};
    if (name)
        *agreed = !*agreed || (*agreed)->name == name->name ? name : &disputed;
}

const struct data_name_record *words_shared_name(const struct data_name_record *agreed)
{
    return agreed && agreed->source == NAME_FIELD ? agreed : NULL;
}

static void spread_names(const struct profile *profile)
{
    g_autofree const struct data_name_record **names =
        g_new0(const struct data_name_record *, profile->code.stacks->len);
    for (uint32_t i = 0; i < profile->waits->len; i++) {
        const struct wait *wait = profile_wait(profile, i);
        if (wait->object && wait->stack >= STACK_FIRST_ID)
            words_agree(&names[wait->stack], wait->object->data_name);
    }
    for (uint32_t i = 0; i < profile->waits->len; i++) {
        const struct wait *wait = profile_wait(profile, i);
        if (wait->object && !wait->object->data_name)
            wait->object->data_name = words_shared_name(names[wait->stack]);
    }
}

/* In a system library's data the symbol knows best. Elsewhere the type settles a vague kind. */
static void settle_kind(struct object *object)
{
    const struct data_name_record *name = object->data_name;
    enum wait_kind kind = name ? sync_kind_of_symbol(name->name, &object->detail) : WAIT_OTHER;
    if (name && kind == WAIT_OTHER && is_vague(object->kind))
        kind = sync_kind_of_type(name->type);
    object->kind = kind != WAIT_OTHER ? kind : object->kind;
    object->detail = object->detail ?: futex_detail(object->kind, object->address);
}

void words_assign(struct profile *profile)
{
    struct finder finder = {profile};
    g_array_sort(profile->data_names, compare_names);
    g_autoptr(GArray) uses = list_uses(profile);
    const struct use *use = (const struct use *)uses->data;
    struct object *object = NULL;
    for (uint32_t i = 0; i < uses->len;) {
        struct era era = next_era(&finder, &use[i], &use[uses->len]);
        if (i == 0 || !is_same_word(&use[i - 1], &use[i]) || !continues(&finder, object, &era))
            object = profile_add_object(profile);
        add_era(&finder, object, &era);
        i = (uint32_t)(era.end - use);
    }
    spread_names(profile);
    for (uint32_t i = 0; i < profile->objects->len; i++)
        settle_kind(g_ptr_array_index(profile->objects, i));
    pair_map_deinit(&finder.functions);
}
