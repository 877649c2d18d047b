/* The arguments of one request from the browser, and the reply to it. */
#pragma once

#include <jansson.h>

#include "query/request.h"

struct ask {
    GHashTable *arguments; /* by name: its values, in a GPtrArray that ends in NULL */
};

void ask_init(struct ask *ask);
void ask_deinit(struct ask *ask);
void ask_add(struct ask *ask, const char *name, const char *value);

/* The first value, or NULL if there is none or it is empty. */
const char *ask_text(const struct ask *ask, const char *name);
/* All values; ends in NULL. */
const char *const *ask_list(const struct ask *ask, const char *name);

/* These leave `*result` as it is if the argument is absent. A failure is ERROR_USAGE. */
bool ask_number(const struct ask *ask, const char *name, uint64_t most, uint64_t *result,
                GError **error);
/* The index in `choices`, which ends in NULL. */
bool ask_choice(const struct ask *ask, const char *name, const char *const *choices,
                unsigned *result, GError **error);

/* A string that differs whenever the arguments of these names do. Free it with g_free. */
char *ask_identity(const struct ask *ask, const char *const *names);

#define NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})

/* A body that is too large to make at once. */
struct reply_stream {
    /* Writes the next piece. False after the last. */
    bool (*write)(void *context, FILE *stream);
    GDestroyNotify destroy;
    void *context;
};

struct reply {
    const char *content_type;
    GBytes *body; /* or else a stream */
    struct reply_stream stream;
};

/* Takes over `value`. Returns true. */
bool reply_json(struct reply *reply, json_t *value);
