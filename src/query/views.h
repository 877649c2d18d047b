/* The views. Each is one file that declares its columns and fills a table; the engine filters,
 * sorts and cuts. */
#pragma once

#include "analysis/account.h"
#include "query/request.h"

/* What a view works from, and the empty table that it fills. */
struct run {
    const struct request *request;
    const struct profile *profile;
    const struct filter *filter;
    struct result_table *table;
    const struct account *account; /* NULL unless the view needs it and the recording can tell */
    bool is_for_text;
    bool is_inside; /* another view */
    bool is_for_viewer;
};

enum need {
    NEEDS_LISTINGS = 1 << 0,
    NEEDS_STEPS = 1 << 1,
    NEEDS_ACCOUNT = 1 << 2,
    NEEDS_FOCUS = 1 << 3, /* it looks into one function */
};

struct view {
    const char *name;
    const char *title; /* in the viewer, if that differs from its name */
    const char *help;
    const char *default_keys; /* as for --by; may be NULL */
    unsigned group_domains;   /* sets of enum domain */
    unsigned filter_domains;
    unsigned needs;         /* a set of enum need */
    bool shows_keys_itself; /* so text leaves their columns out */

    /* The keys' columns come between the figures and the details. */
    const enum column *figures;
    const enum column *details;
    const enum column *text_figures;
    const enum column *text_details;
    const enum column *spare_columns; /* see struct result_table */
    enum column name_column;          /* that names a row, where no key does */
    enum column sort;                 /* COLUMN_NONE keeps the order in which it was filled */
    enum column text_sort;            /* where text has another */
    uint32_t text_limit;              /* rows that text shows unless told otherwise */

    /* Refuses keys of its domains that it cannot take, alone or together. May be NULL. */
    bool (*check_keys)(const struct key_set *keys, GError **error);
    bool (*fill)(const struct run *run, GError **error);
};

extern const struct view summary_view, hotspots_view, tree_view, callers_view, source_view,
    asm_view, threads_view, waits_view, wakes_view, concurrency_view, causes_view, findings_view,
    sharing_view, memory_view, marks_view;

/* The default comes first, and NULL last. */
extern const struct view *const views[];

/* The sorted table of `view`, with its own keys and columns, under the filter of `run`. */
struct result_table *view_run_inside(const struct run *run, const struct view *view);

/* Adds the times and counts of `usage` to a row. What was not measured stays null. */
void view_add_usage(const struct run *run, uint32_t row, const struct usage *usage);
/* Adds 1 to a cell, unless `counted` shows that `member` was counted there before. */
void view_count_once(struct result_table *table, uint32_t row, enum column column,
                     struct pair_map *counted, uint32_t member);
