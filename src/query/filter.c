#include "query/filter.h"

#include <fnmatch.h>

#include "base/text.h"
#include "model/names.h"

/* From the closest match to none. */
enum match {
    MATCH_EXACT = 1,
    MATCH_GLOB,
    MATCH_UNSCOPED,
    MATCH_NONE,
};

struct filter {
    const struct profile *profile;
    struct pair_map accepted; /* of key and identity */
    /* Sets of keys, as bits: those with conditions, and those met by each frame and stack. */
    uint16_t keys;
    uint16_t domain_keys[DOMAIN_WAIT + 1];
    uint16_t *frame_keys;
    uint16_t *stack_keys;
    bool *keeps_usage;
    bool has_place;
};

/* What Weft prints for a name can be typed back in. */
static bool is_same_name(const char *pattern, const char *name)
{
    if (strcmp(pattern, name) == 0)
        return true;
    g_autofree char *printed = strchr(pattern, '\\') ? text_printable(name) : NULL;
    return printed && strcmp(pattern, printed) == 0;
}

static bool fits_glob(const char *pattern, const char *name)
{
    g_autofree char *printed = strchr(pattern, '\\') ? text_printable(name) : NULL;
    return fnmatch(pattern, name, FNM_NOESCAPE) == 0 ||
           (printed && fnmatch(pattern, printed, FNM_NOESCAPE) == 0);
}

/* A label has more in it than the name, such as a caller, which a glob must not match by chance. */
static enum match match_label(const struct condition *condition, const struct subject *subject)
{
    g_autofree char *label = key_label(condition->key, subject);
    if (is_same_name(condition->pattern, label))
        return MATCH_EXACT;
    if (condition->key != KEY_FUNCTION || !subject->frame)
        return MATCH_NONE;
    if (strstr(condition->pattern, UNDER) && fits_glob(condition->pattern, label))
        return MATCH_GLOB;
    const char *name = subject->frame->function->plain;
    while ((name = name_without_scope(name))) {
        if (is_same_name(condition->pattern, name) || fits_glob(condition->pattern, name))
            return MATCH_UNSCOPED;
    }
    return MATCH_NONE;
}

static enum match match_subject(const struct condition *condition, const struct subject *subject)
{
    enum match best = match_label(condition, subject);
    g_autoptr(GPtrArray) names = key_names(condition->key, subject);
    for (uint32_t i = 0; i < names->len && best != MATCH_EXACT; i++) {
        const char *name = g_ptr_array_index(names, i);
        /* Else `*lib*` would match a module for being in /usr/lib. */
        bool is_path = condition->key == KEY_MODULE && strchr(name, '/');
        if (is_same_name(condition->pattern, name))
            best = MATCH_EXACT;
        else if ((!is_path || strchr(condition->pattern, '/')) &&
                 fits_glob(condition->pattern, name))
            best = MATCH_GLOB;
    }
    return best;
}

/* Steps through everything that has a value for `key`. */
static bool get_subject(const struct profile *profile, enum key key, uint32_t index,
                        struct subject *subject)
{
    enum domain domain = key_infos[key].domain;
    if (domain == DOMAIN_CODE && index < profile->code.frames->len)
        subject->frame = code_frame(&profile->code, index);
    else if (domain == DOMAIN_THREAD && index < profile->usages->len)
        subject->usage = profile_usage(profile, index);
    else if (domain == DOMAIN_WAIT && index < profile->waits->len)
        subject->wait = profile_wait(profile, index);
    else if (key == KEY_OBJECT && index - profile->waits->len < profile->accesses.spots->len)
        subject->spot = profile->accesses.spots->pdata[index - profile->waits->len];
    else
        return false;
    return true;
}

/* Accepts the values that match `condition` most closely. Returns whether there are any. */
static bool accept_matches(struct filter *filter, const struct condition *condition)
{
    enum key key = condition->key;
    struct pair_map matches = {0};
    struct subject subject = {0};
    enum match best = MATCH_NONE;
    for (uint32_t i = 0; get_subject(filter->profile, key, i, &subject); i++) {
        uint64_t identity = key_identity(key, &subject);
        /* The spots of a family go by names of their own. */
        enum match match = (enum match)pair_map_get(&matches, 0, identity);
        if (match && !subject.spot)
            continue;
        match = MIN(match ?: MATCH_NONE, match_subject(condition, &subject));
        pair_map_set(&matches, 0, identity, match);
        best = MIN(best, match);
    }
    for (size_t i = 0; best != MATCH_NONE && i < matches.capacity; i++) {
        if (matches.entries[i].value == best)
            pair_map_set(&filter->accepted, key, matches.entries[i].second, 1);
    }
    pair_map_deinit(&matches);
    return best != MATCH_NONE;
}

/* The keys of `domain` whose conditions `subject` meets. */
static uint16_t keys_met(const struct filter *filter, enum domain domain,
                         const struct subject *subject)
{
    uint16_t met = 0;
    for (enum key key = 0; key < KEY_LIMIT; key++) {
        if (filter_has_key(filter, key) && key_infos[key].domain == domain &&
            pair_map_get(&filter->accepted, key, key_identity(key, subject)))
            met |= 1U << key;
    }
    return met;
}

static void mark_stacks(struct filter *filter)
{
    const struct code *code = &filter->profile->code;
    filter->frame_keys = g_new(uint16_t, code->frames->len);
    for (uint32_t i = 0; i < code->frames->len; i++) {
        struct subject subject = {.frame = code_frame(code, i)};
        filter->frame_keys[i] = keys_met(filter, DOMAIN_CODE, &subject);
    }
    filter->stack_keys = g_new0(uint16_t, code->stacks->len);
    for (uint32_t id = 0; id < code->stacks->len; id++) {
        const struct stack *stack = code_stack(code, id);
        const struct location *location = code_location(code, stack->location);
        filter->stack_keys[id] = filter->stack_keys[stack->caller];
        for (uint32_t i = 0; i < location->frame_count; i++)
            filter->stack_keys[id] |= filter->frame_keys[location->first_frame + i];
    }
}

static bool keeps(const struct filter *filter, enum domain domain, const struct subject *subject)
{
    uint16_t wanted = filter->domain_keys[domain];
    return !wanted || keys_met(filter, domain, subject) == wanted;
}

static void mark_usages(struct filter *filter)
{
    for (uint32_t i = 0; i < filter->profile->usages->len; i++) {
        struct subject subject = {.usage = profile_usage(filter->profile, i)};
        filter->keeps_usage[i] = keeps(filter, DOMAIN_THREAD, &subject);
    }
    filter->has_place = false;
    for (enum key key = 0; key < KEY_LIMIT; key++)
        filter->has_place |= key_is_place(key) && filter_has_key(filter, key);
}

struct filter *filter_create(const struct profile *profile, const GArray *conditions,
                             struct result_table *table)
{
    struct filter *filter = g_new0(struct filter, 1);
    filter->profile = profile;
    for (uint32_t i = 0; i < conditions->len; i++) {
        const struct condition *condition = &g_array_index(conditions, struct condition, i);
        const struct key_info *key = &key_infos[condition->key];
        filter->keys |= 1U << condition->key;
        filter->domain_keys[key->domain] |= 1U << condition->key;
        if (!accept_matches(filter, condition) && table)
            table_add_note(table, "No %s in this recording matches '%s'.", key->name,
                           condition->pattern);
    }
    if (filter_has_code(filter))
        mark_stacks(filter);
    filter->keeps_usage = g_new(bool, profile->usages->len + 1);
    mark_usages(filter);
    return filter;
}

void filter_narrow(struct filter *filter, enum key key, uint64_t identity)
{
    mark_usages(filter);
    filter->has_place |= key_is_place(key);
    for (uint32_t i = 0; i < filter->profile->usages->len; i++) {
        struct subject subject = {.usage = profile_usage(filter->profile, i)};
        filter->keeps_usage[i] &= key_identity(key, &subject) == identity;
    }
}

void filter_destroy(struct filter *filter)
{
    pair_map_deinit(&filter->accepted);
    g_free(filter->frame_keys);
    g_free(filter->stack_keys);
    g_free(filter->keeps_usage);
    g_free(filter);
}

bool filter_has_key(const struct filter *filter, enum key key)
{
    return filter->keys & 1U << key;
}

bool filter_has_code(const struct filter *filter)
{
    return filter->domain_keys[DOMAIN_CODE];
}

bool filter_has_place(const struct filter *filter)
{
    return filter->has_place;
}

static bool keeps_stacks(const struct filter *filter, uint32_t stack, uint32_t kernel_stack)
{
    return !filter_has_code(filter) ||
           (filter->stack_keys[stack] | filter->stack_keys[kernel_stack]) ==
               filter->domain_keys[DOMAIN_CODE];
}

bool filter_keeps_usage(const struct filter *filter, uint32_t usage)
{
    return filter->keeps_usage[usage];
}

bool filter_keeps_sample(const struct filter *filter, const struct sample *sample)
{
    return filter_keeps_usage(filter, sample->usage) &&
           keeps_stacks(filter, sample->stack, sample->kernel_stack);
}

bool filter_keeps_wait(const struct filter *filter, const struct wait *wait)
{
    return keeps_stacks(filter, wait->stack, wait->kernel_stack) &&
           filter_keeps_usage(filter, wait->usage) &&
           keeps(filter, DOMAIN_WAIT, &(struct subject){.wait = wait});
}

bool filter_keeps_access(const struct filter *filter, const struct access_sum *sum,
                         const struct spot *spot)
{
    return keeps_stacks(filter, sum->stack, STACK_NONE) && filter_keeps_usage(filter, sum->usage) &&
           keeps(filter, DOMAIN_WAIT, &(struct subject){.spot = spot});
}

static uint16_t keys_of_frame(const struct filter *filter, const struct frame *frame)
{
    return filter_has_code(filter)
               ? filter->frame_keys[frame - code_frame(&filter->profile->code, 0)]
               : 0;
}

bool filter_matches_frame(const struct filter *filter, const struct frame *frame)
{
    return keys_of_frame(filter, frame) == filter->domain_keys[DOMAIN_CODE];
}

bool filter_names_function(const struct filter *filter, const struct frame *frame)
{
    return keys_of_frame(filter, frame) & 1U << KEY_FUNCTION;
}
