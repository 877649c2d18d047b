/* What the user asks for, checked before any recording is read.
 *
 * Names are taken in any letter case. Every failure is ERROR_USAGE, and one about a name lists the
 * valid ones. */
#pragma once

#include "query/filter.h"

/* The options as they were typed. Any may be NULL; lists end in NULL. */
struct request_words {
    const char *view;
    const char *by;
    const char *const *filters;
    const char *time;
    const char *sort;
    const char *columns;
    const char *limit;
    const char *cpus;
    const char *const *source_maps;
    const char *focus;
    const char *focus_module;
};

struct request {
    const struct view *view;
    struct key_set keys;
    GArray *conditions;
    uint64_t from_ns;
    uint64_t to_ns;
    enum column sort;          /* COLUMN_NONE for the view's own order */
    struct column_set columns; /* empty for the view's own choice */
    bool has_limit;
    uint32_t limit;
    uint32_t cpus;      /* to predict for, or 0 */
    char **source_maps; /* each OLD=NEW; may be NULL */
    /* For the views of one function: a pattern that chooses it without filtering. May be NULL. */
    char *focus;
    char *focus_module; /* that has the function; may be NULL */
};

/* On failure there is nothing to release. */
bool request_init(struct request *request, const struct request_words *words, GError **error);
void request_deinit(struct request *request);

/* One of its columns. A time may be named without its "_s". */
bool request_find_column(const struct request *request, const char *name, enum column *result,
                         GError **error);
/* One of the keys of `domains`, for the option that is called `option`. */
bool request_find_key(const struct request *request, const char *name, const char *option,
                      unsigned domains, enum key *result, GError **error);

/* All the columns that its table has. */
struct column_set request_columns(const struct request *request);
