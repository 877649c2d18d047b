#include "symbols/dwarf/type_path.h"

#include "symbols/dwarf/attributes.h"
#include "symbols/dwarf/types.h"

#include <inttypes.h>

/* The standard libraries wrap a value some ten times. Deeper than this is a cycle. */
#define MAXIMUM_DEPTH 48
/* Unions multiply the ways to try. Real types need a few dozen steps. */
#define MAXIMUM_STEPS 2000
/* The size of a futex word, and its alignment. */
#define WORD_BYTES 4

static const char *const synchronisation_typedefs[] = {
    "pthread_mutex_t",
    "pthread_cond_t",
    "pthread_rwlock_t",
    "pthread_barrier_t",
    "pthread_spinlock_t",
    "pthread_once_t",
    "sem_t",
    "mtx_t",
    "cnd_t",
    "once_flag",
    "atomic_flag",
    "omp_lock_t",
    "omp_nest_lock_t",
    NULL,
};

/* Of the standard libraries of C++ and Rust, without template arguments. */
static const char *const synchronisation_classes[] = {
    "mutex",
    "recursive_mutex",
    "timed_mutex",
    "recursive_timed_mutex",
    "shared_mutex",
    "shared_timed_mutex",
    "condition_variable",
    "condition_variable_any",
    "atomic",
    "atomic_flag",
    "once_flag",
    "latch",
    "barrier",
    "counting_semaphore",
    "Mutex",
    "RwLock",
    "Condvar",
    "Once",
    "OnceLock",
    "LazyLock",
    "Barrier",
    "ReentrantLock",
    NULL,
};

struct search {
    struct catalog *catalog;
    unsigned depth;
    unsigned step_count;
};

/* The members of one record that hold the word. There are several in a union, in a Rust enum, and
 * where a base class is empty or lends its padding. */
struct choice {
    Dwarf_Die *record;
    bool is_standard;
    uint64_t offset;
    const struct type_path *start;
    struct type_path best;
    unsigned rival_count; /* that are as good as the best, itself included */
};

static void enter(struct search *search, Dwarf_Die type, uint64_t offset, struct type_path *path);

static bool find_synchronisation_typedef(Dwarf_Die type, Dwarf_Die *found)
{
    for (int link = 0; link < MAXIMUM_DEPTH; link++) {
        int tag = dwarf_tag(&type);
        if (tag == DW_TAG_typedef &&
            g_strv_contains(synchronisation_typedefs, dwarf_diename(&type) ?: "")) {
            *found = type;
            return true;
        }
        if (tag == DW_TAG_array_type || is_pointer_tag(tag) || !type_of(&type, &type))
            break;
    }
    return false;
}

static bool is_synchronisation_class(Dwarf_Die *record)
{
    const char *name = dwarf_diename(record) ?: "";
    g_autofree char *bare_name = g_strndup(name, strcspn(name, "<"));
    return g_strv_contains(synchronisation_classes, bare_name) || g_str_has_prefix(name, "Atomic");
}

static void land_on_synchronisation(struct type_path *path, Dwarf_Die type, uint64_t offset)
{
    if (offset >= (type_size(type) ?: DECLARED_CLASS_BYTES))
        return;
    path->type = type;
    path->offset = offset;
    path->landing = LANDED_ON_SYNCHRONISATION;
}

static void enter_array(struct search *search, Dwarf_Die *array, uint64_t offset,
                        struct type_path *path)
{
    struct array_shape shape;
    if (!type_array_shape(array, &shape))
        return;
    Dwarf_Die element = shape.element;
    type_peel(&element);
    catalog_complete_type(search->catalog, &element);
    uint64_t element_size = type_size(element);
    if (element_size == 0)
        return;

    uint64_t indexes[MAXIMUM_DIMENSIONS];
    indexes[0] = offset / element_size;
    for (size_t dimension = shape.dimension_count - 1; dimension > 0; dimension--) {
        if (shape.counts[dimension] == 0)
            return;
        indexes[dimension] = indexes[0] % shape.counts[dimension];
        indexes[0] /= shape.counts[dimension];
    }
    g_autoptr(GString) text = g_string_new(path->text);
    for (size_t dimension = 0; dimension < shape.dimension_count; dimension++)
        g_string_append_printf(text, "[%" PRIu64 "]", indexes[dimension]);
    if (text->len >= sizeof path->text)
        return;
    g_strlcpy(path->text, text->str, sizeof path->text);
    path->type = shape.element;
    path->offset = offset % element_size;
    enter(search, shape.element, path->offset, path);
}

static void add_rival(struct choice *choice, const struct type_path *path)
{
    bool can_be_waited_on = path->landing != LANDED_ELSEWHERE;
    bool best_can = choice->rival_count > 0 && choice->best.landing != LANDED_ELSEWHERE;
    if (best_can && !can_be_waited_on)
        return;
    choice->rival_count = can_be_waited_on && !best_can ? 1 : choice->rival_count + 1;
    choice->best = *path;
}

static void try_member(struct search *search, struct choice *choice, Dwarf_Die *member,
                       Dwarf_Die type, uint64_t offset)
{
    struct type_path path = *choice->start;
    if (!member_append_selector(choice->record, choice->is_standard, member, path.text,
                                sizeof path.text))
        return;
    bool is_shown = strcmp(path.text, choice->start->text) != 0;
    if (is_shown) {
        path.type = type;
        path.offset = offset;
    }
    enter(search, type, offset, &path);
    /* An index into a container's raw storage would mean nothing to the user. */
    if (is_shown || !choice->is_standard || path.landing != LANDED_ELSEWHERE)
        add_rival(choice, &path);
}

static uint64_t last_member_start(Dwarf_Die *record, uint64_t limit)
{
    uint64_t last = 0;
    Dwarf_Die member;
    for (bool found = entry_first_child(record, &member); found; found = entry_next(&member)) {
        uint64_t start = 0;
        Dwarf_Die type;
        if (member_place(&member, &start, &type) && start <= limit)
            last = MAX(last, start);
    }
    return last;
}

/* `parent` is the record, or in a Rust enum a part of it. */
static void try_members(struct search *search, struct choice *choice, Dwarf_Die *parent)
{
    Dwarf_Die member;
    for (bool found = entry_first_child(parent, &member); found; found = entry_next(&member)) {
        int tag = dwarf_tag(&member);
        if ((tag == DW_TAG_variant_part && parent == choice->record) ||
            (tag == DW_TAG_variant && dwarf_tag(parent) == DW_TAG_variant_part))
            try_members(search, choice, &member);
        uint64_t start = 0;
        Dwarf_Die type;
        if (!member_place(&member, &start, &type) || start > choice->offset)
            continue;
        /* A member of unknown size reaches to the next. */
        uint64_t size = type_size(type);
        if (size ? choice->offset - start < size
                 : start == last_member_start(parent, choice->offset))
            try_member(search, choice, &member, type, choice->offset - start);
    }
}

/* Rust's locks hold what they guard, which may have locks of its own. */
static bool is_in_guarded_value(Dwarf_Die *record, uint64_t offset)
{
    static const char *const guarded_members[] = {"data", "value", NULL};
    Dwarf_Die member;
    for (bool found = entry_first_child(record, &member); found; found = entry_next(&member)) {
        uint64_t start = 0;
        Dwarf_Die type;
        if (member_place(&member, &start, &type) && offset - start < type_size(type) &&
            g_strv_contains(guarded_members, dwarf_diename(&member) ?: ""))
            return true;
    }
    return false;
}

static void take_as_owner(struct type_path *path, Dwarf_Die written, Dwarf_Die record,
                          uint64_t offset)
{
    Dwarf_Die named = dwarf_diename(&record) ? record : written;
    for (int link = 0; link < MAXIMUM_DEPTH && !dwarf_diename(&named); link++) {
        if (!type_of(&named, &named))
            return;
    }
    /* Rust's closures have names such as "{closure_env#0}". */
    path->has_owner = !g_str_has_prefix(dwarf_diename(&named) ?: "{", "{");
    path->owner = named;
    path->owner_position = strlen(path->text);
    path->owner_offset = offset;
}

static void enter_record(struct search *search, Dwarf_Die written, Dwarf_Die record,
                         uint64_t offset, struct type_path *path)
{
    bool is_standard = is_of_standard_library(search->catalog->units, record);
    if (is_standard && is_synchronisation_class(&record) && !is_in_guarded_value(&record, offset)) {
        land_on_synchronisation(path, record, offset);
        return;
    }
    catalog_complete_type(search->catalog, &record);
    if (!is_standard && !path->has_owner)
        take_as_owner(path, written, record, offset);
    struct choice choice = {&record, is_standard, offset, path};
    try_members(search, &choice, &record);
    if (choice.rival_count == 1)
        *path = choice.best;
}

static void enter(struct search *search, Dwarf_Die type, uint64_t offset, struct type_path *path)
{
    if (search->depth == MAXIMUM_DEPTH || ++search->step_count > MAXIMUM_STEPS)
        return;
    search->depth++;
    Dwarf_Die peeled = type;
    int tag = type_peel(&peeled);
    Dwarf_Die system_type;
    if (find_synchronisation_typedef(type, &system_type))
        land_on_synchronisation(path, system_type, offset);
    else if (tag == DW_TAG_array_type)
        enter_array(search, &peeled, offset, path);
    else if (is_record_tag(tag))
        enter_record(search, type, peeled, offset, path);
    else if (type_is_integer(peeled) && offset % WORD_BYTES == 0 &&
             offset + WORD_BYTES <= type_size(peeled))
        path->landing = LANDED_ON_INTEGER;
    search->depth--;
}

struct data_name type_path_name(struct catalog *catalog, const struct type_path *path,
                                enum data_name_kind kind, char *text)
{
    return (struct data_name){kind,
                              text,
                              type_name(catalog->units, path->type),
                              path->offset,
                              path->has_owner ? type_size(path->owner) : 0,
                              path->owner_offset};
}

struct type_path type_path_find(struct catalog *catalog, Dwarf_Die type, uint64_t offset)
{
    const struct type_path start = {.type = type, .offset = offset};
    struct type_path path = start;
    struct search search = {catalog};
    enter(&search, type, offset, &path);
    /* A search that was cut short may have missed a rival. */
    return search.step_count > MAXIMUM_STEPS ? start : path;
}
