/* The keys by which a query groups and filters. */
#pragma once

#include "model/profile.h"
#include "query/table.h"

/* What the code without a source file is called. */
#define NO_SOURCE "[no source]"

enum key {
    KEY_FUNCTION,
    KEY_LINE,
    KEY_FILE,
    KEY_MODULE,
    KEY_THREAD,
    KEY_POOL,
    KEY_PROCESS,
    KEY_CPU,
    KEY_CORE,
    KEY_SOCKET,
    KEY_OBJECT,
    KEY_KIND,
    KEY_STACK,
    KEY_LIMIT,
};

/* What a key is a property of. */
enum domain {
    DOMAIN_CODE = 1 << 0,
    DOMAIN_THREAD = 1 << 1,
    DOMAIN_WAIT = 1 << 2,
    DOMAIN_STACK = 1 << 3, /* of a wait; it has no name for a filter to match */
};

struct key_info {
    const char *name;
    enum domain domain;
    const char *help; /* what a filter on it matches */
    const enum column *columns;
    const enum column *text_columns;
    enum column name_column; /* the one that best stands for the value */
};

extern const struct key_info key_infos[KEY_LIMIT];

/* Keys without repeats. */
struct key_set {
    enum key items[KEY_LIMIT];
    uint32_t count;
};

/* Whether it divides a thread's time by where that was spent. */
static inline bool key_is_place(enum key key)
{
    return key >= KEY_CPU && key <= KEY_SOCKET;
}

bool key_set_has_place(const struct key_set *set);
bool key_set_has(const struct key_set *set, enum key key);
/* Those of its keys that are in `domains`. */
struct key_set key_set_within(const struct key_set *set, unsigned domains);

/* Equal for subjects that have the same value. */
uint64_t key_identity(enum key key, const struct subject *subject);
/* One number for a sequence of them. Begin with 0. */
uint64_t identity_extend(uint64_t identity, uint64_t more);
/* The names that the value goes by, the fullest first. The array owns them. */
GPtrArray *key_names(enum key key, const struct subject *subject);
/* The value as one phrase. Free it with g_free. */
char *key_label(enum key key, const struct subject *subject);
/* A filter's pattern for just this value, or NULL if there is none. Free it with g_free. */
char *key_pattern(enum key key, const struct subject *subject);
/* Fills the key's columns. */
void key_write(enum key key, const struct subject *subject, struct result_table *table,
               uint32_t row);

/* Whether `column` holds the key `file`, where a null is a row's name and not a missing detail. */
bool key_is_whole_file(const struct result_table *table, enum column column);

/* Gives each combination of the keys' values a row of a table that has no others. */
struct grouping {
    struct key_set keys;
    struct result_table *table;
    struct pair_map steps;
};

void grouping_deinit(struct grouping *grouping);
/* A new row has its keys' columns filled. */
uint32_t grouping_row(struct grouping *grouping, const struct subject *subject);
