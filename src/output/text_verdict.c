#include "output/text_verdict.h"

#include <math.h>

#include "analysis/cause.h"
#include "base/text.h"
#include "output/cells.h"
#include "output/figures.h"
#include "output/text_table.h"

#define BAR_WIDTH 40
/* A cause with less of the core time than this counts as "other". */
#define NAMED_SHARE 0.03
#define EVIDENCE_INDENT 5

enum {
    NAMED_CAUSE_LIMIT = 3
};

struct slice {
    const char *name;
    const char *glyph;
    enum style style;
    double share;
};

static bool is_cause(const struct result_table *causes, uint32_t row, enum cause cause)
{
    return strcmp(cell_text(table_cell(causes, row, COLUMN_CAUSE)), cause_infos[cause].name) == 0;
}

/* The useful part, the largest losses and the rest, as shares of the CPUs that it could use. */
static GArray *cut_slices(const struct result_table *causes, const struct screen *screen)
{
    static const char *const glyphs[NAMED_CAUSE_LIMIT][2] = {{"▓", "="}, {"▒", "+"}, {"░", "-"}};
    double whole_ns = 0;
    for (uint32_t row = 0; row < causes->rows->len; row++)
        whole_ns += is_cause(causes, row, CAUSE_UNUSED)
                        ? 0
                        : (double)table_number(causes, row, COLUMN_SECONDS);
    GArray *slices = g_array_new(false, false, sizeof(struct slice));
    struct slice other = {"other", screen_glyph(screen, "·", "."), STYLE_DIM};
    uint32_t named = 0;
    for (uint32_t position = 0; position < causes->rows->len; position++) {
        uint32_t row = table_row_at(causes, position);
        double share = (double)table_number(causes, row, COLUMN_SECONDS) / MAX(whole_ns, 1);
        if (is_cause(causes, row, CAUSE_EFFECTIVE)) {
            g_array_prepend_vals(
                slices,
                &(struct slice){"useful", screen_glyph(screen, "█", "#"), STYLE_ACCENT, share}, 1);
        } else if (is_cause(causes, row, CAUSE_UNUSED)) {
            continue;
        } else if (share >= NAMED_SHARE && named < NAMED_CAUSE_LIMIT) {
            struct slice slice = {cell_text(table_cell(causes, row, COLUMN_CAUSE)),
                                  screen_glyph(screen, glyphs[named][0], glyphs[named][1]),
                                  STYLE_WARNING, share};
            g_array_append_val(slices, slice);
            named++;
        } else {
            other.share += share;
        }
    }
    return g_array_append_val(slices, other);
}

void text_verdict_print_bar(const struct result_table *summary, const struct screen *screen)
{
    g_autoptr(GArray) slices = cut_slices(table_cell(summary, 0, COLUMN_CORE_TIME)->table, screen);
    uint32_t width = MIN(BAR_WIDTH, screen->width * 2 / 5);
    struct line line = {screen};
    g_autofree char *useful =
        g_strdup_printf("useful %s%.0f%%", text_table_mark(summary, COLUMN_CORE_TIME),
                        100 * g_array_index(slices, struct slice, 0).share);
    line_put_item(&line, STYLE_PLAIN, useful);
    line_pad(&line, 2);
    double share = 0;
    for (uint32_t i = 0, drawn = 0; i < slices->len; i++) {
        const struct slice *slice = &g_array_index(slices, struct slice, i);
        g_autoptr(GString) part = g_string_new(NULL);
        for (share += slice->share; drawn < MIN(lround(share * width), width); drawn++)
            g_string_append(part, slice->glyph);
        line_put(&line, slice->style, part->str);
    }
    for (uint32_t i = 1; i < slices->len; i++) {
        const struct slice *slice = &g_array_index(slices, struct slice, i);
        g_autofree char *legend =
            g_strdup_printf("%s %s %.0f%%", slice->glyph, slice->name, 100 * slice->share);
        if (lround(100 * slice->share) > 0)
            line_put_item(&line, STYLE_PLAIN, legend);
    }
    line_end(&line);
}

/* Evidence without a place of its own runs across the columns. */
static void print_evidence(const struct result_table *evidence, const struct screen *screen)
{
    static const enum column columns[] = {COLUMN_ROLE, COLUMN_FUNCTION, COLUMN_FILE};
    const uint32_t limits[] = {ANY_WIDTH, screen->width * 2 / 5, screen->width / 4};
    uint32_t widths[G_N_ELEMENTS(columns)] = {0};
    g_autoptr(GPtrArray) texts = g_ptr_array_new_with_free_func(g_free);
    for (uint32_t row = 0; row < evidence->rows->len; row++) {
        for (size_t i = 0; i < G_N_ELEMENTS(columns); i++) {
            const struct cell *cell = table_cell(evidence, row, columns[i]);
            char *text =
                cell->type == CELL_FUNCTION
                    ? cell_format_plain(screen, cell->function, limits[i])
                    : cell_format(screen, evidence, &evidence->columns, row, columns[i], limits[i]);
            widths[i] = MAX(widths[i], text_width(text));
            g_ptr_array_add(texts, text);
        }
    }
    for (uint32_t row = 0; row < evidence->rows->len; row++) {
        struct line line = {screen};
        line_pad(&line, EVIDENCE_INDENT);
        bool has_place = table_cell(evidence, row, COLUMN_FUNCTION)->type != CELL_NULL;
        for (size_t i = 0; i < (has_place ? G_N_ELEMENTS(columns) : 1); i++) {
            const char *text = texts->pdata[row * G_N_ELEMENTS(columns) + i];
            line_put(&line, i == 0 ? STYLE_DIM : STYLE_PLAIN, text);
            line_pad(&line, widths[i] ? widths[i] - text_width(text) + 2 : 0);
        }
        line_put_wrapped(&line, STYLE_PLAIN,
                         cell_text(table_cell(evidence, row, COLUMN_REMARK)) ?: "");
    }
}

uint32_t text_verdict_print_findings(const struct result_table *findings,
                                     const struct screen *screen, uint32_t limit)
{
    uint32_t count = MIN(limit, table_shown_count(findings));
    for (uint32_t position = 0; position < count; position++) {
        uint32_t row = table_row_at(findings, position);
        g_autofree char *number = g_strdup_printf("%u.", position + 1);
        g_autofree char *title = g_strjoin(" ", cell_text(table_cell(findings, row, COLUMN_TITLE)),
                                           cell_text(table_cell(findings, row, COLUMN_GAIN)), NULL);
        struct line line = {screen};
        line_put(&line, STYLE_BOLD, number);
        line_pad(&line, 1);
        line_put_wrapped(&line, STYLE_BOLD, title);
        print_evidence(table_cell(findings, row, COLUMN_EVIDENCE)->table, screen);
        line_pad(&line, EVIDENCE_INDENT);
        line_put_wrapped(&line, STYLE_DIM, cell_text(table_cell(findings, row, COLUMN_ADVICE)));
    }
    return findings->rows->len - count;
}

static void print_forecast(const struct result_table *summary, const struct screen *screen)
{
    const struct cell *speedup = table_cell(summary, 0, COLUMN_PREDICTED_SPEEDUP);
    if (speedup->type == CELL_NULL)
        return;
    g_autofree char *cpus =
        text_counted(table_number(summary, 0, COLUMN_PREDICTED_CPUS), "CPU", NULL);
    g_autofree char *elapsed =
        figure_time(screen, table_number(summary, 0, COLUMN_PREDICTED_ELAPSED));
    g_autofree char *ratio = text_ratio(speedup->share >= 1 ? speedup->share : 1 / speedup->share);
    g_autofree char *text =
        g_strdup_printf("On %s: about %s, %sx %s, limited by %s. That is with the same threads, "
                        "and leaves out caches "
                        "and memory bandwidth.",
                        cpus, elapsed, ratio, speedup->share >= 1 ? "faster" : "slower",
                        cell_text(table_cell(summary, 0, COLUMN_PREDICTED_REASON)));
    screen_paragraph(screen, STYLE_BOLD, text);
}

void text_verdict_print_remarks(const struct result_table *summary, const struct screen *screen)
{
    uint64_t workers = table_number(summary, 0, COLUMN_WORKERS);
    uint64_t cpus = table_number(summary, 0, COLUMN_CPUS);
    g_autoptr(GString) text = g_string_new(NULL);
    if (workers == 1)
        g_string_append(text, "The program has a single thread, so it can use one CPU. ");
    else if (workers < cpus)
        g_string_append_printf(text,
                               "It works on %u threads at most, so it uses %u of the %u CPUs. ",
                               (unsigned)workers, (unsigned)workers, (unsigned)cpus);
    if (table_number(summary, 0, COLUMN_IDLE_THREADS)) {
        g_autofree char *threads =
            text_counted(table_number(summary, 0, COLUMN_IDLE_THREADS), "idle thread", NULL);
        g_autofree char *time = figure_time(screen, table_number(summary, 0, COLUMN_IDLE_WAIT));
        g_string_append_printf(text, "%s waited %s at no cost.", threads, time);
    }
    if (text->len || table_cell(summary, 0, COLUMN_PREDICTED_SPEEDUP)->type != CELL_NULL)
        fputc('\n', screen->stream);
    screen_paragraph(screen, STYLE_PLAIN, g_strchomp(text->str));
    print_forecast(summary, screen);
}
