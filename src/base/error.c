#include "base/error.h"

#include <stdarg.h>
#include <string.h>

G_GNUC_PRINTF(4, 0)
static void set(GError **error, enum error_code code, const char *cause, const char *format,
                va_list arguments)
{
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    g_set_error(error, WEFT_ERROR, code, "%s%s%s", message, cause ? ": " : "", cause ? cause : "");
}

bool error_set(GError **error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    set(error, ERROR_FAILED, NULL, format, arguments);
    va_end(arguments);
    return false;
}

bool error_set_usage(GError **error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    set(error, ERROR_USAGE, NULL, format, arguments);
    va_end(arguments);
    return false;
}

bool error_set_system(GError **error, int error_number, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    set(error, ERROR_FAILED, g_strerror(error_number), format, arguments);
    va_end(arguments);
    return false;
}
