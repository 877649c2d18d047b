/* The viewer's grid as CSV, a line at a time. A part's column is called "self_s (cpu 3)". */
#pragma once

#include <stdio.h>

#include "query/explore/sheet.h"

void output_sheet_csv_header(const struct sheet *sheet, FILE *stream);
void output_sheet_csv_row(const struct sheet *sheet, uint32_t position, FILE *stream);
