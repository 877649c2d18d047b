/* One cell as text, shortened to a width so that it loses what matters least. Each result is safe
 * for the screen; free it with g_free. */
#pragma once

#include "output/screen.h"
#include "query/table.h"

#define ANY_WIDTH UINT32_MAX

/* Parameters and template arguments go first, then scopes from the left. */
char *cell_format_function(const struct screen *screen, const struct function *function,
                           uint32_t width);

/* The same, but never with parameters, template arguments or a caller. */
char *cell_format_plain(const struct screen *screen, const struct function *function,
                        uint32_t width);

/* A file takes the line along when both columns are among `shown`. Figures ignore `width`. */
char *cell_format(const struct screen *screen, const struct result_table *table,
                  const struct column_set *shown, uint32_t row, enum column column, uint32_t width);
