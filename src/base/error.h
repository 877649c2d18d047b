/* Errors. A fallible function returns false or NULL and sets a GError; it never prints or exits.
 * A message names the cause, starts in lower case and has no final full stop. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define WEFT_ERROR (g_quark_from_static_string("weft"))

enum error_code {
    ERROR_FAILED,
    ERROR_USAGE,     /* the user asked for something that makes no sense */
    ERROR_PRIVILEGE, /* root could do it */
};

/* Each of these sets *error and returns false, for `return error_set(...)`. */
bool error_set(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
bool error_set_usage(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Appends ": " and the text of `error_number`. */
bool error_set_system(GError **error, int error_number, const char *format, ...)
    G_GNUC_PRINTF(3, 4);
