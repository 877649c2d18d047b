/* What the viewer can ask. docs/architecture.md lists the arguments; viewer/src/api.ts has the
 * shapes of the replies. An ERROR_USAGE is the fault of the request. */
#pragma once

#include "server/library.h"

typedef bool api_handler(struct library *library, const struct ask *ask, struct reply *reply,
                         GError **error);

api_handler api_recording, api_notes, api_report;
api_handler api_grid, api_grid_cells, api_grid_rows, api_grid_row, api_grid_csv;
api_handler api_flame;
api_handler api_timeline, api_episode;

/* The frames of a stack, innermost first, less the first `skipped`. */
json_t *api_frames(const struct code *code, uint32_t stack, uint32_t kernel_stack,
                   uint32_t skipped);
/* What was waited for and what ended that. `waker` is a thread's id, or 0. */
json_t *api_wait(const struct profile *profile, const struct wait *wait, uint32_t waker);
/* Takes over `text`, which may be NULL. */
json_t *api_own_text(char *text);
