#include "base/text.h"

#include <glib.h>
#include <inttypes.h>
#include <stdbool.h>

static bool is_safe(gunichar character)
{
    if (!g_unichar_validate(character))
        return false;
    GUnicodeType type = g_unichar_type(character);
    return type != G_UNICODE_CONTROL && type != G_UNICODE_FORMAT &&
           type != G_UNICODE_LINE_SEPARATOR && type != G_UNICODE_PARAGRAPH_SEPARATOR;
}

char *text_printable(const char *bytes)
{
    GString *text = g_string_new(NULL);
    while (*bytes) {
        if (g_ascii_isprint(*bytes)) {
            g_string_append_c(text, *bytes++);
        } else if (is_safe(g_utf8_get_char_validated(bytes, -1))) {
            const char *next = g_utf8_next_char(bytes);
            g_string_append_len(text, bytes, next - bytes);
            bytes = next;
        } else if (*bytes == '\n' || *bytes == '\t') {
            g_string_append(text, *bytes++ == '\n' ? "\\n" : "\\t");
        } else {
            g_string_append_printf(text, "\\x%02x", (unsigned char)*bytes++);
        }
    }
    return g_string_free(text, false);
}

char *text_shell_word(const char *word)
{
    static const char plain[] = G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "%+,-./:=@_";
    return *word && !word[strspn(word, plain)] ? g_strdup(word) : g_shell_quote(word);
}

char *text_count(uint64_t count)
{
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%" PRIu64, count);
    for (gssize position = (gssize)text->len - 3; position > 0; position -= 3)
        g_string_insert_c(text, position, ',');
    return g_string_free(text, false);
}

char *text_counted(uint64_t count, const char *noun, const char *plural)
{
    g_autofree char *number = text_count(count);
    if (count != 1 && plural)
        return g_strdup_printf("%s %s", number, plural);
    return g_strdup_printf("%s %s%s", number, noun, count == 1 ? "" : "s");
}

char *text_ratio(double ratio)
{
    return g_strdup_printf("%.*f", ratio < 9.995 ? 2 : ratio < 99.95 ? 1 : 0, ratio);
}
