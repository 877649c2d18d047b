#include "symbols/environment.h"

#include "base/text.h"

void environment_init(struct environment *environment, const char *path,
                      const struct symbolizer_options *options)
{
    *environment = (struct environment){
        .path = g_strdup(path),
        .module = g_path_get_basename(path),
        .options = *options,
        .warned_formats = g_hash_table_new(NULL, NULL),
    };
    environment->options.cache_directory = g_strdup(options->cache_directory);
}

void environment_deinit(struct environment *environment)
{
    g_free(environment->path);
    g_free(environment->module);
    g_free((char *)environment->options.cache_directory);
    g_queue_clear_full(&environment->warnings, g_free);
    g_hash_table_unref(environment->warned_formats);
}

G_GNUC_PRINTF(1, 0) static char *format_printable(const char *format, va_list arguments)
{
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    return text_printable(text);
}

void environment_warn(struct environment *environment, const char *format, ...)
{
    if (!g_hash_table_add(environment->warned_formats, (char *)format))
        return;
    va_list arguments;
    va_start(arguments, format);
    g_queue_push_tail(&environment->warnings, format_printable(format, arguments));
    va_end(arguments);
}

void environment_warn_overwritten(struct environment *environment)
{
    environment_warn(environment,
                     "%s or its debug information was overwritten during the recording, so some "
                     "of its names are missing; record again, and build only afterwards",
                     environment->path);
}

bool environment_has_warned(const struct environment *environment)
{
    return g_hash_table_size(environment->warned_formats) > 0;
}

bool environment_progress(const struct environment *environment, const char *format, ...)
{
    if (!environment->options.on_progress)
        return true;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *step = format_printable(format, arguments);
    va_end(arguments);
    return environment->options.on_progress(environment->options.context, step);
}
