#include "cli/report.h"

#include <errno.h>

#include "base/cleanup.h"
#include "base/error.h"
#include "cli/input.h"
#include "cli/message.h"
#include "cli/progress.h"
#include "collect/caller.h"
#include "output/output.h"
#include "query/query.h"

enum format {
    FORMAT_TEXT,
    FORMAT_CSV,
    FORMAT_JSON,
};

/* All are taken as bytes, so that no locale can refuse or change them. */
struct options {
    char **inputs;
    char **by;
    char **filters;
    char *time;
    char *sort;
    char **columns;
    char *limit;
    char **source_maps;
    char *format;
    char *cpus;
    gboolean wants_help;
    char **operands;
};

static void options_deinit(struct options *options)
{
    g_strfreev(options->inputs);
    g_strfreev(options->by);
    g_strfreev(options->filters);
    g_free(options->time);
    g_free(options->sort);
    g_strfreev(options->columns);
    g_free(options->limit);
    g_strfreev(options->source_maps);
    g_free(options->format);
    g_free(options->cpus);
    g_strfreev(options->operands);
}

static bool parse_options(struct options *options, char **argv, GError **error)
{
    const GOptionEntry entries[] = {
        {"input", 'i', 0, G_OPTION_ARG_FILENAME_ARRAY, &options->inputs},
        {"by", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options->by},
        {"filter", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options->filters},
        {"time", 0, 0, G_OPTION_ARG_FILENAME, &options->time},
        {"sort", 0, 0, G_OPTION_ARG_FILENAME, &options->sort},
        {"columns", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options->columns},
        {"limit", 0, 0, G_OPTION_ARG_FILENAME, &options->limit},
        {"source-map", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options->source_maps},
        {"format", 0, 0, G_OPTION_ARG_FILENAME, &options->format},
        {"cpus", 0, 0, G_OPTION_ARG_FILENAME, &options->cpus},
        {"help", 'h', 0, G_OPTION_ARG_NONE, &options->wants_help},
        {G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options->operands},
        {NULL},
    };
    if (!input_parse_options("report", entries, argv, &options->operands, error))
        return false;
    if (options->operands && options->operands[1])
        return error_set_usage(error, "a report has one view, so '%s' is too much",
                               options->operands[1]);
    return true;
}

static bool parse_format(const char *name, enum format *format, GError **error)
{
    static const char *const names[] = {
        [FORMAT_TEXT] = "text", [FORMAT_CSV] = "csv", [FORMAT_JSON] = "json"};
    for (*format = 0; *format < G_N_ELEMENTS(names); (*format)++) {
        if (!name || g_ascii_strcasecmp(name, names[*format]) == 0)
            return true;
    }
    return error_set_usage(error, "unknown format '%s'; the formats are text, csv, json", name);
}

static bool parse_request(struct request *request, const struct options *options, GError **error)
{
    g_autofree char *by = options->by ? g_strjoinv(",", options->by) : NULL;
    g_autofree char *columns = options->columns ? g_strjoinv(",", options->columns) : NULL;
    struct request_words words = {
        .view = options->operands ? options->operands[0] : NULL,
        .by = by,
        .filters = (const char *const *)options->filters,
        .time = options->time,
        .sort = options->sort,
        .columns = columns,
        .limit = options->limit,
        .cpus = options->cpus,
        .source_maps = (const char *const *)options->source_maps,
    };
    return request_init(request, &words, error);
}

static void print_help(void)
{
    fputs("Usage: weft report [VIEW] [OPTION]...\n"
          "Shows where the time of a recording went.\n\nViews:\n",
          stdout);
    for (const struct view *const *view = views; *view; view++)
        printf("  %-13s%s\n", (*view)->name, (*view)->help);
    fputs("\nOptions:\n"
          "  -i, --input FILE      the recording; without it, the newest *.weft here\n"
          "  --by KEY,...          a row for each combination of these keys\n"
          "  --filter KEY=GLOB     keep what matches: OR on one key, AND across keys\n"
          "  --time FROM..TO       only this time, as in 1.5s..3s, 1s.. or ..500ms\n"
          "  --sort COLUMN         largest first; names and ids in rising order\n"
          "  --columns A,B,...     only these columns\n"
          "  --limit N|all         at most N rows; CSV and JSON have all by default\n"
          "  --cpus N              in the summary, predict the run on N CPUs\n"
          "  --source-map OLD=NEW  look under NEW for the source files under OLD\n"
          "  --format FORMAT       text, csv or json\n"
          "  -h, --help            this help or, with a view, that view's columns\n"
          "\nKeys, and what a filter on them matches:\n",
          stdout);
    for (enum key key = 0; key < KEY_LIMIT; key++)
        printf("  %-10s%s\n", key_infos[key].name, key_infos[key].help);
}

static void print_view_help(const struct request *request)
{
    printf("weft report %s: %s\n\nColumns:\n", request->view->name, request->view->help);
    struct column_set columns = request_columns(request);
    int width = 0;
    for (uint32_t i = 0; i < columns.count; i++)
        width = MAX(width, (int)strlen(column_infos[columns.items[i]].name));
    for (uint32_t i = 0; i < columns.count; i++) {
        const struct column_info *column = &column_infos[columns.items[i]];
        printf("  %-*s  %s\n", width, column->name, column->help);
    }
    puts("\n`weft report --help` lists the options and keys.");
}

static void write_table(const struct result_table *table, const char *path, enum format format,
                        FILE *stream)
{
    if (format == FORMAT_TEXT) {
        struct screen screen = screen_of(stream);
        output_text(table, path, &screen);
    } else if (format == FORMAT_JSON) {
        output_json(table, stream);
    } else {
        output_csv(table, stream);
        /* CSV has no place for them. */
        for (uint32_t i = 0; i < table->notes->len; i++)
            message_print(g_ptr_array_index(table->notes, i));
    }
}

static bool finish_writing(FILE *stream, GError **error)
{
    /* A reader that has seen enough, such as `head`, is no failure. */
    if ((fflush(stream) == 0 && !ferror(stream)) || errno == EPIPE)
        return true;
    return error_set_system(error, errno, "cannot write the report");
}

static bool print_report(const struct request *request, const char *path, enum format format,
                         FILE *stream, GError **error)
{
    uint64_t started_ns = 0;
    struct profile_options options = query_profile_options(request);
    input_show_progress(&options, &started_ns);
    struct profile *profile = profile_load(path, &options, error);
    struct result_table *table =
        profile ? query_run(request, profile, format == FORMAT_TEXT, error) : NULL;
    progress_clear();
    if (table)
        write_table(table, path, format, stream);
    bool is_printed = table && finish_writing(stream, error);
    g_clear_pointer(&table, table_destroy);
    g_clear_pointer(&profile, profile_destroy);
    return is_printed;
}

bool report_print_summary(const char *path, FILE *stream, GError **error)
{
    CLEANUP(request_deinit) struct request request = {0};
    return request_init(&request, &(struct request_words){0}, error) &&
           print_report(&request, path, FORMAT_TEXT, stream, error);
}

/* Under sudo, only another user's recording takes root to read. */
static bool leave_root_unless_needed(const char *path, GError **error)
{
    CLEANUP(caller_deinit) struct caller caller;
    return caller_init(&caller, error) && (!caller.under_sudo || !caller_can_read(&caller, path) ||
                                           caller_leave_root(&caller, error));
}

static bool run_report(char **argv, GError **error)
{
    CLEANUP(options_deinit) struct options options = {0};
    CLEANUP(request_deinit) struct request request = {0};
    enum format format = FORMAT_TEXT;
    if (!parse_options(&options, argv, error) || !parse_format(options.format, &format, error) ||
        !parse_request(&request, &options, error))
        return false;
    if (options.wants_help) {
        if (options.operands)
            print_view_help(&request);
        else
            print_help();
        return finish_writing(stdout, error);
    }
    g_autofree char *path = input_choose(options.inputs, error);
    return path && leave_root_unless_needed(path, error) &&
           print_report(&request, path, format, stdout, error);
}

int report_main(int argc G_GNUC_UNUSED, char **argv)
{
    g_autoptr(GError) error = NULL;
    return run_report(argv, &error) ? 0 : input_fail(error);
}
