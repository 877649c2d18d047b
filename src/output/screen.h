/* Where text goes: how wide it is, and whether it takes colour and characters beyond ASCII.
 *
 * Text is made safe once, by screen_text. The functions that measure and cut take only its results
 * and Weft's own words. Widths are in the terminal's cells. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

struct screen {
    FILE *stream;
    uint32_t width;
    bool has_colour;
    bool is_utf8;
};

/* The width is COLUMNS, else the terminal's, else 100. Colour needs a terminal and no NO_COLOR. */
struct screen screen_of(FILE *stream);

/* `fancy` where the screen can show it, else `ascii`. */
const char *screen_glyph(const struct screen *screen, const char *fancy, const char *ascii);
/* Any bytes, with escapes for what the screen must not get. Free it with g_free. */
char *screen_text(const struct screen *screen, const char *bytes);

uint32_t text_width(const char *text);

enum cut {
    CUT_END,
    CUT_MIDDLE,
    CUT_START,
};

/* At most `width` wide, with an ellipsis where it was cut. Free it with g_free. */
char *screen_cut(const struct screen *screen, const char *text, uint32_t width, enum cut cut);

enum style {
    STYLE_PLAIN,
    STYLE_BOLD,
    STYLE_DIM,
    STYLE_ACCENT,
    STYLE_WARNING,
};

/* One line of output. What passes the screen's edge is dropped, and so are spaces at its end. */
struct line {
    const struct screen *screen;
    uint32_t width; /* so far, with the spaces */
    uint32_t pending_spaces;
};

void line_put(struct line *line, enum style style, const char *text);
void line_pad(struct line *line, uint32_t spaces);
/* Puts `text` after a gap, or on a new line if it would not fit. */
void line_put_item(struct line *line, enum style style, const char *text);
/* Puts any bytes, going on below their start when they are too long, and ends the line. */
void line_put_wrapped(struct line *line, enum style style, const char *bytes);
/* Leaves the line ready to be used for the next. */
void line_end(struct line *line);

/* Prints any bytes as lines that break between words. */
void screen_paragraph(const struct screen *screen, enum style style, const char *bytes);
