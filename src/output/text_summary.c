/* Whole reports as text: the first screen, and any other table with its notes. */
#include "base/text.h"
#include "output/figures.h"
#include "output/output.h"
#include "output/text_memory.h"
#include "output/text_table.h"
#include "output/text_verdict.h"

/* With the rest of the summary, these fill a screen of about 40 lines. */
#define FINDINGS_SHOWN 3
#define CONTINUATION_INDENT 8
/* Below this share, cut stacks change no conclusion and need no remedy. */
#define NOTABLE_INCOMPLETE_SHARE 0.005

static bool is_known(const struct result_table *table, enum column column)
{
    return table_cell(table, 0, column)->type != CELL_NULL;
}

static void print_notes(const struct result_table *table, const struct screen *screen)
{
    for (uint32_t i = 0; i < table->notes->len; i++)
        screen_paragraph(screen, STYLE_WARNING, g_ptr_array_index(table->notes, i));
}

static void append_counted(GString *text, const char *prefix, uint64_t count, const char *noun,
                           const char *plural)
{
    g_autofree char *counted = text_counted(count, noun, plural);
    g_string_append_printf(text, "%s%s", prefix, counted);
}

static void append_ending(GString *text, const struct result_table *table)
{
    const char *reason = cell_text(table_cell(table, 0, COLUMN_END_REASON));
    int signal = (int)MIN(table_number(table, 0, COLUMN_SIGNAL), INT_MAX);
    if (table_number(table, 0, COLUMN_PARTIAL))
        g_string_append(text, " (partial)");
    else if (table_number(table, 0, COLUMN_EXIT_STATUS))
        g_string_append_printf(text, "; exit status %u",
                               (unsigned)table_number(table, 0, COLUMN_EXIT_STATUS));
    else if (signal && sigabbrev_np(signal))
        g_string_append_printf(text, "; killed by SIG%s", sigabbrev_np(signal));
    else if (signal)
        g_string_append_printf(text, "; killed by signal %d", signal);
    else if (g_strcmp0(reason, "duration") == 0)
        g_string_append(text, "; stopped at the time limit");
    else if (g_strcmp0(reason, "stopped") == 0)
        g_string_append(text, "; stopped on request");
}

static void print_headline(const struct result_table *table, const struct screen *screen)
{
    const char *program = cell_text(table_cell(table, 0, COLUMN_PROGRAM));
    uint64_t paused_ns = table_number(table, 0, COLUMN_PAUSED);
    g_autofree char *elapsed =
        figure_time(screen, table_number(table, 0, COLUMN_ELAPSED) - paused_ns);
    g_autofree char *paused = figure_time(screen, paused_ns);
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "%s: %s", program ? program : "recording", elapsed);
    if (paused_ns)
        g_string_append_printf(text, " (and %s paused)", paused);
    append_counted(text, ", ", table_number(table, 0, COLUMN_THREADS), "thread", NULL);
    if (table_number(table, 0, COLUMN_PROCESSES) > 1)
        append_counted(text, " in ", table_number(table, 0, COLUMN_PROCESSES), "process",
                       "processes");
    if (is_known(table, COLUMN_EFFECTIVE_CPUS)) {
        g_autofree char *useful = text_ratio(table_cell(table, 0, COLUMN_EFFECTIVE_CPUS)->share);
        g_string_append_printf(text, ", %s%s", text_table_mark(table, COLUMN_EFFECTIVE_CPUS),
                               useful);
        append_counted(text, " of ", table_number(table, 0, COLUMN_CPUS), "CPU", NULL);
        g_string_append(text, " doing useful work");
    }
    append_ending(text, table);
    screen_paragraph(screen, STYLE_BOLD, text->str);
}

static void print_times(const struct result_table *table, const struct screen *screen)
{
    static const struct {
        enum column column;
        const char *word;
    } states[] = {{COLUMN_CPU_TIME, "on a CPU"},
                  {COLUMN_SPIN, "of it spinning"},
                  {COLUMN_READY, "ready"},
                  {COLUMN_WAIT, "waiting"},
                  {COLUMN_UNKNOWN, "unknown"}};
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(states); i++) {
        enum column column = states[i].column;
        if (!table_number(table, 0, column))
            continue;
        g_autofree char *time = figure_time(screen, table_number(table, 0, column));
        g_string_append_printf(text, "%s%s%s %s", text->len ? ", " : "",
                               text_table_mark(table, column), time, states[i].word);
        if (column != COLUMN_WAIT)
            continue;
        g_string_append(text, " in ");
        append_counted(text, text_table_mark(table, COLUMN_WAIT_COUNT),
                       table_number(table, 0, COLUMN_WAIT_COUNT), "wait", NULL);
    }
    struct line line = {screen};
    line_pad(&line, 2);
    line_put_wrapped(&line, STYLE_DIM, text->str);
}

static void print_verdict(const struct result_table *table, const struct screen *screen)
{
    const struct result_table *findings = table_cell(table, 0, COLUMN_FINDINGS)->table;
    if (findings->rows->len)
        fputc('\n', screen->stream);
    uint32_t left_out = text_verdict_print_findings(findings, screen, FINDINGS_SHOWN);
    if (left_out) {
        g_autofree char *more = text_counted(left_out, "more finding", NULL);
        g_autofree char *text = g_strdup_printf("%s; the findings view has every one.", more);
        screen_paragraph(screen, STYLE_DIM, text);
    }
    text_verdict_print_remarks(table, screen);
}

static void print_incomplete_stacks(const struct result_table *table, const struct screen *screen)
{
    const char *cause = cell_text(table_cell(table, 0, COLUMN_INCOMPLETE_CAUSE));
    const char *remedy = cell_text(table_cell(table, 0, COLUMN_INCOMPLETE_REMEDY));
    if (!cause)
        return;
    double share = table_cell(table, 0, COLUMN_INCOMPLETE_SHARE)->share;
    bool is_notable = share >= NOTABLE_INCOMPLETE_SHARE;
    g_autofree char *percent = figure_share(share);
    g_autofree char *text = g_strdup_printf("%s of stacks are incomplete; main cause: %s. %s",
                                            percent, cause, is_notable && remedy ? remedy : "");
    screen_paragraph(screen, is_notable ? STYLE_WARNING : STYLE_DIM, g_strchomp(text));
}

static void print_part(const struct result_table *part, const struct screen *screen,
                       const char *title, const char *remark)
{
    if (table_shown_count(part) == 0)
        return;
    struct line line = {screen};
    line_end(&line);
    line_put(&line, STYLE_BOLD, title);
    line_pad(&line, 2);
    if (line.width + text_width(remark) <= screen->width)
        line_put(&line, STYLE_DIM, remark);
    line_end(&line);
    text_table_print(part, screen);
}

/* Bytes that the screen cannot take are written as bash and zsh read them. */
static char *quote_for_shell(const struct screen *screen, const char *word)
{
    const char *harmless = G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-+=.,:/@";
    if (*word && strspn(word, harmless) == strlen(word))
        return g_strdup(word);
    g_autofree char *shown = screen_text(screen, word);
    if (strcmp(shown, word) == 0)
        return g_shell_quote(word);
    GString *quoted = g_string_new("$'");
    for (const char *next = word; *next; next++) {
        if (strchr(harmless, *next))
            g_string_append_c(quoted, *next);
        else
            g_string_append_printf(quoted, "\\x%02x", (unsigned char)*next);
    }
    return g_string_free(g_string_append_c(quoted, '\''), false);
}

/* Puts as much of `word` as fits before the column `edge`, quoted by itself. Returns how much. */
static size_t put_piece(struct line *line, const char *word, uint32_t edge)
{
    for (size_t length = MIN(strlen(word), edge);; length--) {
        g_autofree char *piece = g_strndup(word, length);
        g_autofree char *quoted = quote_for_shell(line->screen, piece);
        if (length <= 1 || line->width + text_width(quoted) <= edge) {
            line_put(line, STYLE_PLAIN, quoted);
            return length;
        }
    }
}

/* A command is never cut. One that is too long goes on after a backslash, if need be in the middle
 * of a word. */
static void put_word(struct line *line, const char *word)
{
    const uint32_t edge = line->screen->width - strlen(" \\");
    g_autofree char *quoted = quote_for_shell(line->screen, word);
    uint32_t gap = 1;
    if (line->width + gap + text_width(quoted) > edge) {
        line_put(line, STYLE_PLAIN, " \\");
        line_end(line);
        gap = MIN(CONTINUATION_INDENT, edge - MIN(edge, text_width(quoted)));
    }
    line_pad(line, gap);
    size_t length = strlen(word);
    for (size_t done = 0; (done += put_piece(line, word + done, edge)) < length;) {
        line_put(line, STYLE_PLAIN, "\\");
        line_end(line);
    }
}

/* Without a view, it is that of the viewer. */
static void print_command(const struct screen *screen, const char *lead, const char *view,
                          const struct function *function, const char *path)
{
    struct line line = {screen};
    line_put(&line, STYLE_BOLD, lead);
    line_pad(&line, strlen("Next: ") - strlen(lead));
    line_put(&line, STYLE_PLAIN, view ? "weft report" : "weft view");
    if (view)
        put_word(&line, view);
    if (function) {
        g_autofree char *condition = g_strconcat("function=", function->plain, NULL);
        put_word(&line, "--filter");
        put_word(&line, condition);
    }
    put_word(&line, "-i");
    put_word(&line, path);
    line_end(&line);
}

static void print_summary(const struct result_table *table, const char *path,
                          const struct screen *screen)
{
    if (table_number(table, 0, COLUMN_THREADS) == 0 && table->notes->len) {
        print_notes(table, screen);
        return;
    }
    print_headline(table, screen);
    fputc('\n', screen->stream);
    if (is_known(table, COLUMN_CORE_TIME))
        text_verdict_print_bar(table, screen);
    print_times(table, screen);
    if (is_known(table, COLUMN_CORE_TIME))
        print_verdict(table, screen);
    if (table->notes->len || is_known(table, COLUMN_INCOMPLETE_CAUSE))
        fputc('\n', screen->stream);
    print_notes(table, screen);
    print_incomplete_stacks(table, screen);

    g_autofree char *samples = text_counted(table_number(table, 0, COLUMN_SAMPLES), "sample", NULL);
    print_part(table->hotspots, screen, "Hottest code", samples);
    print_part(table->waits, screen, "Costliest waits", "lost: the core time that they left idle");

    fputc('\n', screen->stream);
    print_command(screen, "Next:", NULL, NULL, path);
    const struct function *function = table->next_function;
    if (function)
        print_command(screen, "", *function->file ? "source" : "callers", function, path);
    print_command(screen, "", table->next_view, NULL, path);
}

/* Returns how many it leaves out. */
static uint32_t print_rows(const struct result_table *table, const struct screen *screen)
{
    if (table->slots[COLUMN_EVIDENCE] && !table->has_chosen_columns)
        return text_verdict_print_findings(table, screen, UINT32_MAX);
    if (table->slots[COLUMN_ACCESSES] && !table->has_chosen_columns)
        return text_memory_print(table, screen);
    return text_table_print(table, screen);
}

void output_text(const struct result_table *table, const char *path, const struct screen *screen)
{
    if (table->hotspots && !table->has_chosen_columns) {
        print_summary(table, path, screen);
        return;
    }
    uint32_t left_out = print_rows(table, screen);
    if (left_out) {
        g_autofree char *rows = text_counted(left_out, "more row", NULL);
        g_autofree char *text = g_strdup_printf("%s; --limit all shows every one.", rows);
        screen_paragraph(screen, STYLE_DIM, text);
    }
    if (table->rows->len == 0 && table->notes->len == 0)
        screen_paragraph(screen, STYLE_PLAIN, "The recording has nothing for this view.");
    if (table->rows->len && table->notes->len)
        fputc('\n', screen->stream);
    print_notes(table, screen);
}
