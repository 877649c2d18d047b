/* Puts a sheet's rows in order. */
#pragma once

#include "query/explore/sheet.h"

/* Fills `sheet->rows`, sorted by `sheet->sort`. */
void sheet_rows_arrange(struct sheet *sheet, const struct arrangement_words *words);
