#include "analysis/cause.h"

#include <stddef.h>

#define CAUSE_INFO(id, name, assumption) [CAUSE_##id] = {name, assumption},
const struct cause_info cause_infos[CAUSE_LIMIT] = {CAUSES(CAUSE_INFO)};
