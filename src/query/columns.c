#include "query/columns.h"

#define COLUMN_INFO(id, name, heading, unit, help)                                                 \
    [COLUMN_##id] = {name, heading, UNIT_##unit, help},

const struct column_info column_infos[COLUMN_LIMIT] = {COLUMNS(COLUMN_INFO)};
