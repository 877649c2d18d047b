/* Gathers the paths. Lost time hangs from its cause, on the code that is to blame: a wait for a
 * lock, I/O or a sleep; a spin; or what ran while the others had nothing to do. */
#include "query/explore/flame.h"

#include "base/error.h"
#include "model/stacks.h"
#include "query/piles.h"

/* Beside the keys, a sort of label. */
enum {
    LABEL_CAUSE = KEY_LIMIT
};

/* Time that goes to one path. */
struct fuel {
    uint64_t time_ns;
    uint32_t usage;
    uint32_t stack;
    uint32_t kernel_stack;
    const struct wait *wait; /* or NULL */
    enum cause cause;        /* CAUSE_EFFECTIVE for none */
};

struct builder {
    struct flame *flame;
    const struct profile *profile;
    const struct filter *filter;
    struct key_set thread_keys;
    enum key code_key;
    bool is_inverted;
    struct pair_map labels; /* by sort and identity */
    struct pair_map paths;  /* by stacks, and by all else that a path depends on */
    GPtrArray *frames;
};

static const char *sort_of_frame(const struct frame *frame)
{
    static const char *const sorts[] = {[ORIGIN_NONE] = "unknown",
                                        [ORIGIN_KERNEL] = "kernel",
                                        [ORIGIN_SYSTEM] = "system",
                                        [ORIGIN_RUNTIME] = "system",
                                        [ORIGIN_USER] = "user"};
    return sorts[frame->function->origin];
}

static void add_label(struct flame *flame, char *text, const char *sort, const struct frame *frame)
{
    const char *module = frame ? frame->function->module->name : sort;
    struct flame_label label = {text, sort, frame,
                                (uint32_t)identity_extend(g_str_hash(text), g_str_hash(module))};
    g_array_append_val(flame->labels, label);
}

static uint32_t find_label(struct builder *builder, enum key key, const struct subject *subject)
{
    uint32_t index = pair_map_number(&builder->labels, key, key_identity(key, subject)) - 1;
    if (index == builder->flame->labels->len)
        add_label(builder->flame, key_label(key, subject),
                  subject->frame ? sort_of_frame(subject->frame) : key_infos[key].name,
                  subject->frame);
    return index;
}

static void add_step(struct builder *builder, uint32_t label)
{
    g_array_append_val(builder->flame->steps, label);
}

static void add_cause_step(struct builder *builder, enum cause cause)
{
    uint32_t index = pair_map_number(&builder->labels, LABEL_CAUSE, cause) - 1;
    if (index == builder->flame->labels->len)
        add_label(builder->flame, g_strdup(cause_infos[cause].name), "cause", NULL);
    add_step(builder, index);
}

static void add_code_steps(struct builder *builder, const struct fuel *fuel)
{
    GPtrArray *frames = builder->frames;
    stack_expand(&builder->profile->code, fuel->stack, fuel->kernel_stack, frames);
    bool merges = builder->code_key == KEY_FILE || builder->code_key == KEY_MODULE;
    uint32_t last = UINT32_MAX;
    for (uint32_t i = 0; i < frames->len; i++) {
        struct subject subject = {frames->pdata[builder->is_inverted ? i : frames->len - 1 - i]};
        uint32_t label = find_label(builder, builder->code_key, &subject);
        if (!merges || label != last)
            add_step(builder, label);
        last = label;
    }
}

static void add_steps(struct builder *builder, const struct fuel *fuel)
{
    struct subject subject = {.usage = profile_usage(builder->profile, fuel->usage),
                              .wait = fuel->wait};
    if (fuel->cause != CAUSE_EFFECTIVE)
        add_cause_step(builder, fuel->cause);
    for (uint32_t i = 0; i < builder->thread_keys.count; i++)
        add_step(builder, find_label(builder, builder->thread_keys.items[i], &subject));
    if (fuel->wait && builder->is_inverted)
        add_step(builder, find_label(builder, KEY_OBJECT, &subject));
    add_code_steps(builder, fuel);
    if (fuel->wait && !builder->is_inverted)
        add_step(builder, find_label(builder, KEY_OBJECT, &subject));
}

/* Ends the path that began at `first_step`. */
static void add_path(struct flame *flame, uint32_t first_step, uint64_t time_ns)
{
    struct flame_path path = {first_step, flame->steps->len - first_step, time_ns};
    g_array_append_val(flame->paths, path);
}

static void add_fuel(struct builder *builder, struct fuel fuel)
{
    struct flame *flame = builder->flame;
    if (fuel.time_ns == 0)
        return;
    struct subject subject = {.usage = profile_usage(builder->profile, fuel.usage)};
    uint64_t kind = (uint64_t)(fuel.wait ? fuel.wait->object->id : 0) << 32 | fuel.cause;
    uint32_t index = pile_number(&builder->paths, fuel.stack, fuel.kernel_stack, kind,
                                 &builder->thread_keys, &subject);
    if (index < flame->paths->len) {
        g_array_index(flame->paths, struct flame_path, index).time_ns += fuel.time_ns;
        return;
    }
    uint32_t first_step = flame->steps->len;
    add_steps(builder, &fuel);
    add_path(flame, first_step, fuel.time_ns);
}

static void add_sample(struct builder *builder, uint32_t index, uint64_t time_ns, enum cause cause)
{
    const struct sample *sample = profile_sample(builder->profile, index);
    if (filter_keeps_sample(builder->filter, sample))
        add_fuel(builder, (struct fuel){time_ns, sample->usage, sample->stack, sample->kernel_stack,
                                        .cause = cause});
}

static void add_wait(struct builder *builder, uint32_t index, uint64_t time_ns, enum cause cause)
{
    const struct wait *wait = profile_wait(builder->profile, index);
    uint32_t stack = wait->stack > STACK_WHOLE ? wait->stack : builder->profile->code.unknown_stack;
    if (filter_keeps_wait(builder->filter, wait))
        add_fuel(builder, (struct fuel){time_ns, wait->usage, stack, .wait = wait, .cause = cause});
}

/* What no code is to blame for belongs to no thread either, so any filter leaves it out. */
static void add_debts(struct builder *builder, const struct account *account, bool is_filtered)
{
    double placed_ns[CAUSE_LIMIT] = {0};
    for (uint32_t i = 0; i < account->debts->len; i++) {
        const struct debt *debt = &g_array_index(account->debts, struct debt, i);
        placed_ns[debt->cause] += debt->lost_ns;
        if (debt->cause != CAUSE_NO_WORK && debt->sample)
            add_sample(builder, debt->sample - 1, (uint64_t)debt->lost_ns, debt->cause);
        else if (debt->cause != CAUSE_NO_WORK)
            add_wait(builder, debt->wait - 1, (uint64_t)debt->lost_ns, debt->cause);
    }
    for (enum cause cause = CAUSE_EFFECTIVE + 1; cause < CAUSE_LIMIT && !is_filtered; cause++) {
        double rest_ns = account->core_ns[cause] - placed_ns[cause];
        if (cause == CAUSE_NO_WORK || cause == CAUSE_UNUSED || rest_ns < 1)
            continue;
        add_cause_step(builder, cause);
        add_path(builder->flame, builder->flame->steps->len - 1, (uint64_t)rest_ns);
    }
}

static int compare_paths(const void *first_pointer, const void *second_pointer, void *flame)
{
    const struct flame_path *first = first_pointer;
    const struct flame_path *second = second_pointer;
    for (uint32_t depth = 0; depth < MIN(first->length, second->length); depth++) {
        uint32_t first_step = flame_step(flame, first, depth);
        uint32_t second_step = flame_step(flame, second, depth);
        if (first_step != second_step)
            return first_step < second_step ? -1 : 1;
    }
    return (first->length > second->length) - (first->length < second->length);
}

static void sort_paths(struct flame *flame)
{
    g_array_sort_with_data(flame->paths, compare_paths, flame);
    for (uint32_t i = 0; i < flame->paths->len; i++) {
        struct flame_path *path = &g_array_index(flame->paths, struct flame_path, i);
        path->before_ns = flame->whole_ns;
        flame->whole_ns += path->time_ns;
    }
}

static void gather(struct flame *flame, const struct study *study, const struct request *request,
                   enum flame_weight weight, bool is_inverted)
{
    const struct profile *profile = study->profile;
    struct key_set code_keys = key_set_within(&request->keys, DOMAIN_CODE);
    g_autoptr(GPtrArray) frames = g_ptr_array_new();
    struct filter *filter = filter_create(profile, request->conditions, NULL);
    struct builder builder = {flame,
                              profile,
                              filter,
                              key_set_within(&request->keys, DOMAIN_THREAD),
                              code_keys.count ? code_keys.items[0] : KEY_FUNCTION,
                              is_inverted,
                              .frames = frames};
    for (uint32_t i = 0; weight == FLAME_CPU && i < profile->samples->len; i++)
        add_sample(&builder, i, profile_sample(profile, i)->cpu_ns, CAUSE_EFFECTIVE);
    for (uint32_t i = 0; weight == FLAME_WAIT && i < profile->waits->len; i++)
        add_wait(&builder, i, profile_wait(profile, i)->wait_ns, CAUSE_EFFECTIVE);
    if (weight == FLAME_LOST)
        add_debts(&builder, &study->account, request->conditions->len > 0);
    pair_map_deinit(&builder.labels);
    pair_map_deinit(&builder.paths);
    filter_destroy(filter);
}

static void clear_label(void *label)
{
    g_free(((struct flame_label *)label)->text);
}

struct flame *flame_create(const struct study *study, const struct request *request,
                           enum flame_weight weight, bool is_inverted, GError **error)
{
    if (weight == FLAME_LOST && study->lack) {
        error_set(error, "lost time was not measured: %s", study->lack->message);
        return NULL;
    }
    if (weight == FLAME_WAIT && !profile_measures(study->profile, MEASURE_SWITCHES)) {
        error_set(error, "waits were not measured in this recording");
        return NULL;
    }
    struct flame *flame = g_new0(struct flame, 1);
    flame->labels = g_array_new(false, false, sizeof(struct flame_label));
    flame->steps = g_array_new(false, false, sizeof(uint32_t));
    flame->paths = g_array_new(false, false, sizeof(struct flame_path));
    g_array_set_clear_func(flame->labels, clear_label);
    gather(flame, study, request, weight, is_inverted);
    sort_paths(flame);
    return flame;
}

void flame_destroy(struct flame *flame)
{
    g_array_unref(flame->labels);
    g_array_unref(flame->steps);
    g_array_unref(flame->paths);
    g_free(flame);
}
