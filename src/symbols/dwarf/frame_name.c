#include "symbols/dwarf/frame_name.h"

#include "symbols/dwarf/attributes.h"
#include "symbols/dwarf/sequence.h"
#include "symbols/dwarf/type_path.h"
#include "symbols/dwarf/types.h"

#include <inttypes.h>

/* A closure that refers to a smart pointer on the stack takes three. Lists would take any number.
 */
#define MAXIMUM_HOPS 3
/* A std::unique_ptr keeps its pointer seven structures deep. */
#define MAXIMUM_DEPTH 24
/* For each variable; it bounds the time that large structures on the stack take. */
#define MAXIMUM_STEPS 1000
/* Finding a class's definition may read every unit, which is not worth it for a word that is
 * further away than nearly any class is large. */
#define MAXIMUM_CLASS_BYTES (64 << 10)
/* Sharded structures have up to some thousands of locks. */
#define MAXIMUM_ARRAY_INDEX 65536
/* An array with an element for each thread is no longer, and optimised code keeps no index for it.
 */
#define MAXIMUM_THREAD_INDEX 256

/* Earlier members weigh more. */
struct merit {
    uint64_t landing;
    uint64_t is_bounded; /* by a size, and not by an index that happens to fit */
    uint64_t distance;   /* without a bound, from the pointer; less is better */
    uint64_t standing;
    uint64_t owner_size;
    uint64_t directness;
};

struct search {
    struct catalog *catalog;
    const GArray *variables;
    const struct memory *memory;
    uint64_t word_address;
    uint8_t access_size;
    unsigned step_count;
    struct data_name best;
    struct merit best_merit;
};

/* How an object was reached from a variable. */
struct route {
    char expression[TYPE_PATH_BYTES];
    bool is_users;     /* the user could have written the expression */
    bool is_single;    /* it leads through a smart pointer to one object */
    bool is_unbounded; /* it takes a bare pointer for an array */
    uint64_t distance; /* from that pointer to the word */
    unsigned hop_count;
    unsigned depth;
};

static void inspect(struct search *search, const struct value *value, uint64_t offset,
                    Dwarf_Die type, struct route route);

static bool is_better(const struct merit *left, const struct merit *right)
{
    if (left->landing != right->landing)
        return left->landing > right->landing;
    if (left->is_bounded != right->is_bounded)
        return left->is_bounded;
    if (left->distance != right->distance)
        return left->distance < right->distance;
    if (left->standing != right->standing)
        return left->standing > right->standing;
    if (left->owner_size != right->owner_size)
        return left->owner_size > right->owner_size;
    return left->directness > right->directness;
}

/* Code may access any field, but threads wait only on some. */
static enum landing landing_of(const struct search *search, const struct type_path *path)
{
    return search->access_size ? LANDED_ON_SYNCHRONISATION : path->landing;
}

/* Takes `text`. */
static void offer(struct search *search, enum data_name_kind kind, char *text,
                  const struct type_path *path, const struct route *route)
{
    uint64_t owner_size = kind == DATA_FIELD ? type_size(path->owner) : 0;
    /* A class that only wraps a lock says less than a local variable's name. */
    bool is_wrapper = kind == DATA_FIELD && owner_size == type_size(path->type);
    struct merit merit = {
        .landing = landing_of(search, path),
        .is_bounded = !route->is_unbounded,
        .distance = route->distance,
        .standing = is_wrapper ? 2 * DATA_LOCAL - 1 : 2 * kind,
        .owner_size = owner_size,
        .directness = MAXIMUM_DEPTH - route->depth,
    };
    if (!is_better(&merit, &search->best_merit)) {
        g_free(text);
        return;
    }
    data_name_deinit(&search->best);
    search->best = type_path_name(search->catalog, path, kind, text);
    search->best_merit = merit;
}

static bool offer_field(struct search *search, const struct type_path *path,
                        const struct route *route)
{
    if (!path->has_owner || path->text[path->owner_position] == '\0')
        return false;
    g_autofree char *owner = type_name(search->catalog->units, path->owner);
    offer(search, DATA_FIELD, g_strconcat(owner ?: "", path->text + path->owner_position, NULL),
          path, route);
    return true;
}

/* NULL unless it means something to the user. Members of `this` stand by themselves. */
static const char *expression_of(const struct route *route)
{
    const char *expression = route->expression + (route->expression[0] == '.');
    return route->is_users && expression[0] != '\0' ? expression : NULL;
}

/* What a std::shared_ptr points at beside its object, in libstdc++ and libc++. */
static bool is_reference_count(Dwarf_Die type)
{
    type_peel(&type);
    const char *name = dwarf_diename(&type) ?: "";
    return g_str_has_prefix(name, "_Sp_counted_base") || strcmp(name, "__shared_weak_count") == 0;
}

static void offer_target(struct search *search, Dwarf_Die type, uint64_t offset,
                         const struct route *route)
{
    struct type_path path = type_path_find(search->catalog, type, offset);
    const char *expression = expression_of(route);
    if (landing_of(search, &path) == LANDED_ELSEWHERE || offer_field(search, &path, route) ||
        !expression)
        return;
    char *text = path.text[0]               ? g_strdup_printf("(*%s)%s", expression, path.text)
                 : is_reference_count(type) ? g_strconcat(expression, ".use_count", NULL)
                 : search->access_size && !route->is_single ? g_strconcat(expression, "[0]", NULL)
                                                            : g_strconcat("*", expression, NULL);
    offer(search, DATA_POINTER, text, &path, route);
}

static void offer_element(struct search *search, Dwarf_Die type, uint64_t size, uint64_t distance,
                          const struct route *route)
{
    struct type_path path = type_path_find(search->catalog, type, distance % size);
    enum landing least = route->is_unbounded ? LANDED_ON_SYNCHRONISATION : LANDED_ON_INTEGER;
    const char *expression = expression_of(route);
    bool fits_access =
        search->access_size &&
        (!route->is_unbounded || (path.offset == 0 && type_size(path.type) == search->access_size));
    if ((path.landing < least && !fits_access) || offer_field(search, &path, route) || !expression)
        return;
    offer(search, DATA_POINTER,
          g_strdup_printf("%s[%" PRIu64 "]%s", expression, distance / size, path.text), &path,
          route);
}

/* Any lock further along the heap has a fair chance of lying where an element would have its own.
 * So a pointer counts as an array only while a variable of the frame holds the index. */
static bool is_index_in_use(const struct search *search, uint64_t index)
{
    if (search->access_size && index < MAXIMUM_THREAD_INDEX)
        return true;
    for (size_t at = 0;
         (index <= MAXIMUM_ARRAY_INDEX || search->access_size) && at < search->variables->len;
         at++) {
        const struct frame_variable *variable =
            &g_array_index(search->variables, struct frame_variable, at);
        uint64_t number = 0;
        if (variable->name && type_is_integer(variable->type) &&
            value_read(&variable->value, search->memory, 0, type_size(variable->type), &number) &&
            number == index)
            return true;
    }
    return false;
}

static uint64_t size_of_target(const struct search *search, Dwarf_Die type, uint64_t distance)
{
    type_peel(&type);
    if (distance < MAXIMUM_CLASS_BYTES)
        catalog_complete_type(search->catalog, &type);
    return type_size(type);
}

static void follow(struct search *search, Dwarf_Die *pointer, uint64_t address, struct route route)
{
    Dwarf_Die target;
    if (address == 0 || !type_of(pointer, &target))
        return;
    uint64_t distance = search->word_address - address;
    uint64_t size = size_of_target(search, target, distance);
    if (distance < (size ?: DECLARED_CLASS_BYTES)) {
        offer_target(search, target, distance, &route);
        return;
    }
    bool may_be_array = dwarf_tag(pointer) == DW_TAG_pointer_type && expression_of(&route) &&
                        !route.is_single && entry_language(pointer) != DW_LANG_Rust;
    if (may_be_array && size > 0 && is_index_in_use(search, distance / size)) {
        struct route unbounded = route;
        unbounded.is_unbounded = true;
        unbounded.distance = distance;
        offer_element(search, target, size, distance, &unbounded);
    }
    struct value value = value_in_memory(address);
    uint64_t first_word = 0;
    if (++route.hop_count < MAXIMUM_HOPS &&
        value_read(&value, search->memory, 0, sizeof first_word, &first_word))
        inspect(search, &value, 0, target, route);
}

static void inspect_sequence(struct search *search, const struct sequence *sequence,
                             const struct route *route)
{
    uint64_t distance = search->word_address - sequence->runtime_address;
    uint64_t size = distance < sequence->size ? size_of_target(search, sequence->element, 0) : 0;
    if (size > 0)
        offer_element(search, sequence->element, size, distance, route);
}

static bool is_single_owner(Dwarf_Die *record)
{
    const char *name = dwarf_diename(record) ?: "";
    return (g_str_has_prefix(name, "unique_") || g_str_has_prefix(name, "shared_")) &&
           !strstr(name, "[]");
}

static void inspect_record(struct search *search, const struct value *value, uint64_t offset,
                           Dwarf_Die *record, const struct route *route)
{
    bool is_standard = is_of_standard_library(search->catalog->units, *record);
    struct sequence sequence;
    if (is_standard && sequence_read(record, value, offset, search->memory, &sequence)) {
        inspect_sequence(search, &sequence, route);
        return;
    }
    Dwarf_Die member;
    for (bool found = entry_first_child(record, &member); found; found = entry_next(&member)) {
        uint64_t start = 0;
        Dwarf_Die type;
        if (!member_place(&member, &start, &type))
            continue;
        struct route inner = *route;
        inner.is_single |= is_standard && is_single_owner(record);
        if (member_append_selector(record, is_standard, &member, inner.expression,
                                   sizeof inner.expression))
            inspect(search, value, offset + start, type, inner);
    }
}

/* Follows the pointers in the object at `offset` in `value`. A union's may not be pointers now. */
static void inspect(struct search *search, const struct value *value, uint64_t offset,
                    Dwarf_Die type, struct route route)
{
    if (++route.depth > MAXIMUM_DEPTH || ++search->step_count > MAXIMUM_STEPS)
        return;
    int tag = type_peel(&type);
    uint64_t address = 0;
    if (is_pointer_tag(tag) && value_read(value, search->memory, offset, sizeof address, &address))
        follow(search, &type, address, route);
    else if (tag == DW_TAG_structure_type || tag == DW_TAG_class_type)
        inspect_record(search, value, offset, &type, &route);
}

static void offer_local(struct search *search, const struct frame_variable *variable,
                        const struct route *route)
{
    for (size_t index = 0; index < variable->value.piece_count; index++) {
        const struct value_piece *piece = &variable->value.pieces[index];
        uint64_t distance = search->word_address - piece->number;
        if (!piece->is_in_memory || distance >= piece->size ||
            piece->offset + distance >=
                (size_of_target(search, variable->type, distance) ?: DECLARED_CLASS_BYTES))
            continue;
        struct type_path path =
            type_path_find(search->catalog, variable->type, piece->offset + distance);
        if (landing_of(search, &path) != LANDED_ELSEWHERE && expression_of(route))
            offer(search, DATA_LOCAL, g_strconcat(route->expression, path.text, NULL), &path,
                  route);
    }
}

static void try_variable(struct search *search, const struct frame_variable *variable)
{
    struct route route = {.is_users = variable->name != NULL};
    if (variable->name && strcmp(variable->name, "this") != 0 &&
        strcmp(variable->name, "self") != 0)
        g_strlcpy(route.expression, variable->name, sizeof route.expression);
    search->step_count = 0;
    offer_local(search, variable, &route);
    inspect(search, &variable->value, 0, variable->type, route);
}

struct data_name frame_name(struct catalog *catalog, const GArray *variables,
                            const struct memory *memory, struct sought_word word)
{
    struct search search = {catalog, variables, memory, word.runtime_address, word.access_size};
    /* Of equal answers the first stays, and an outer scope's names say more. */
    for (size_t index = variables->len; index-- > 0;)
        try_variable(&search, &g_array_index(variables, struct frame_variable, index));
    return search.best;
}
