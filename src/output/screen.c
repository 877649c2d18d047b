#include "output/screen.h"

#include <langinfo.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/text.h"

#define ITEM_GAP 2
#define DEFAULT_WIDTH 100
/* Narrower than this, no table has room for a figure and a name. */
#define LEAST_WIDTH 20
#define GREATEST_WIDTH 10000

struct screen screen_of(FILE *stream)
{
    guint64 width = 0;
    struct winsize size = {0};
    const char *columns = g_getenv("COLUMNS");
    if (!columns || !g_ascii_string_to_unsigned(columns, 10, 1, GREATEST_WIDTH, &width, NULL)) {
        bool has_size = ioctl(fileno(stream), TIOCGWINSZ, &size) == 0 && size.ws_col;
        width = has_size ? size.ws_col : DEFAULT_WIDTH;
    }
    const char *no_colour = g_getenv("NO_COLOR");
    return (struct screen){
        .stream = stream,
        .width = (uint32_t)MAX(width, LEAST_WIDTH),
        .has_colour = isatty(fileno(stream)) && !(no_colour && *no_colour) &&
                      g_strcmp0(g_getenv("TERM"), "dumb") != 0,
        .is_utf8 = strcmp(nl_langinfo(CODESET), "UTF-8") == 0,
    };
}

const char *screen_glyph(const struct screen *screen, const char *fancy, const char *ascii)
{
    return screen->is_utf8 ? fancy : ascii;
}

char *screen_text(const struct screen *screen, const char *bytes)
{
    g_autofree char *printable = text_printable(bytes);
    if (screen->is_utf8)
        return g_steal_pointer(&printable);
    GString *ascii = g_string_new(NULL);
    for (const char *next = printable; *next; next = g_utf8_next_char(next)) {
        gunichar character = g_utf8_get_char(next);
        if (character < 0x80)
            g_string_append_c(ascii, *next);
        else
            g_string_append_printf(ascii, character > 0xffff ? "\\U%08x" : "\\u%04x", character);
    }
    return g_string_free(ascii, false);
}

static uint32_t character_width(const char *text)
{
    gunichar character = g_utf8_get_char(text);
    if (character < 0x80)
        return 1;
    return g_unichar_iszerowidth(character) ? 0 : 1 + g_unichar_iswide(character);
}

uint32_t text_width(const char *text)
{
    uint32_t width = 0;
    for (; *text; text = g_utf8_next_char(text))
        width += character_width(text);
    return width;
}

/* Passes over as many characters as fit in `width`. */
static const char *skip_width(const char *text, uint32_t width)
{
    for (; *text && character_width(text) <= width; text = g_utf8_next_char(text))
        width -= character_width(text);
    return text;
}

char *screen_cut(const struct screen *screen, const char *text, uint32_t width, enum cut cut)
{
    uint32_t full_width = text_width(text);
    const char *ellipsis = screen_glyph(screen, "…", "..");
    if (full_width <= width)
        return g_strdup(text);
    if (width <= text_width(ellipsis))
        return g_strndup(text, (size_t)(skip_width(text, width) - text));

    uint32_t kept = width - text_width(ellipsis);
    uint32_t head_width = cut == CUT_END ? kept : cut == CUT_MIDDLE ? kept / 2 : 0;
    const char *tail = skip_width(text, full_width - (kept - head_width));
    if (text_width(tail) > kept - head_width)
        tail = g_utf8_next_char(tail); /* the cut fell inside a wide character */
    return g_strdup_printf("%.*s%s%s", (int)(skip_width(text, head_width) - text), text, ellipsis,
                           tail);
}

void line_pad(struct line *line, uint32_t spaces)
{
    line->width += spaces;
    line->pending_spaces += spaces;
}

void line_put(struct line *line, enum style style, const char *text)
{
    static const char *const codes[] = {
        [STYLE_BOLD] = "1", [STYLE_DIM] = "2", [STYLE_ACCENT] = "36", [STYLE_WARNING] = "33"};
    const struct screen *screen = line->screen;
    if (!*text || line->width >= screen->width)
        return;
    g_autofree char *fitting = screen_cut(screen, text, screen->width - line->width, CUT_END);
    fprintf(screen->stream, "%*s", (int)line->pending_spaces, "");
    if (screen->has_colour && style != STYLE_PLAIN)
        fprintf(screen->stream, "\x1b[%sm%s\x1b[0m", codes[style], fitting);
    else
        fputs(fitting, screen->stream);
    line->pending_spaces = 0;
    line->width += text_width(fitting);
}

void line_end(struct line *line)
{
    fputc('\n', line->screen->stream);
    *line = (struct line){line->screen};
}

void line_put_item(struct line *line, enum style style, const char *text)
{
    if (line->width && line->width + ITEM_GAP + text_width(text) > line->screen->width)
        line_end(line);
    line_pad(line, ITEM_GAP);
    line_put(line, style, text);
}

void line_put_wrapped(struct line *line, enum style style, const char *bytes)
{
    uint32_t width = line->screen->width;
    uint32_t indent = line->width;
    g_autofree char *text = screen_text(line->screen, bytes);
    if (indent + MIN(text_width(text), width / 3) > width) {
        line_end(line);
        indent = width / 8;
    }
    const char *rest = text;
    do {
        const char *end = skip_width(rest, width - indent);
        const char *space = *end ? memrchr(rest, ' ', (size_t)(end - rest) + 1) : NULL;
        end = space && space > rest ? space : end;
        g_autofree char *piece = g_strndup(rest, (size_t)(end - rest));
        line_pad(line, indent - line->width);
        line_put(line, style, piece);
        line_end(line);
        rest = end + strspn(end, " ");
    } while (*rest);
}

void screen_paragraph(const struct screen *screen, enum style style, const char *bytes)
{
    if (*bytes)
        line_put_wrapped(&(struct line){screen}, style, bytes);
}
