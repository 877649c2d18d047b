#include "server/ask.h"

#include <inttypes.h>

#include "base/error.h"
#include "output/json.h"

void ask_init(struct ask *ask)
{
    ask->arguments =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref);
}

void ask_deinit(struct ask *ask)
{
    g_clear_pointer(&ask->arguments, g_hash_table_unref);
}

void ask_add(struct ask *ask, const char *name, const char *value)
{
    GPtrArray *values = g_hash_table_lookup(ask->arguments, name);
    if (!values) {
        values = g_ptr_array_new_null_terminated(1, g_free, true);
        g_hash_table_insert(ask->arguments, g_strdup(name), values);
    }
    g_ptr_array_add(values, g_strdup(value));
}

const char *const *ask_list(const struct ask *ask, const char *name)
{
    static const char *const none[] = {NULL};
    const GPtrArray *values = g_hash_table_lookup(ask->arguments, name);
    return values ? (const char *const *)values->pdata : none;
}

const char *ask_text(const struct ask *ask, const char *name)
{
    const char *text = ask_list(ask, name)[0];
    return text && *text ? text : NULL;
}

bool ask_number(const struct ask *ask, const char *name, uint64_t most, uint64_t *result,
                GError **error)
{
    const char *text = ask_text(ask, name);
    return !text || g_ascii_string_to_unsigned(text, 10, 0, most, result, NULL) ||
           error_set_usage(error, "%s takes a number up to %" PRIu64 ", not '%s'", name, most,
                           text);
}

bool ask_choice(const struct ask *ask, const char *name, const char *const *choices,
                unsigned *result, GError **error)
{
    const char *text = ask_text(ask, name);
    for (unsigned i = 0; text && choices[i]; i++) {
        if (strcmp(text, choices[i]) == 0) {
            *result = i;
            return true;
        }
    }
    g_autofree char *list = g_strjoinv(", ", (char **)choices);
    return !text || error_set_usage(error, "%s is one of %s, not '%s'", name, list, text);
}

char *ask_identity(const struct ask *ask, const char *const *names)
{
    GString *identity = g_string_new(NULL);
    for (; *names; names++) {
        for (const char *const *value = ask_list(ask, *names); *value; value++)
            g_string_append_printf(identity, "%s %zu %s", *names, strlen(*value), *value);
    }
    return g_string_free(identity, false);
}

bool reply_json(struct reply *reply, json_t *value)
{
    char *text = json_dumps(value, JSON_COMPACT | OUTPUT_JSON_FLAGS);
    json_decref(value);
    *reply = (struct reply){"application/json",
                            g_bytes_new_with_free_func(text, strlen(text), free, text)};
    return true;
}
