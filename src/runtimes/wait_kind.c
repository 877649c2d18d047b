#include "runtimes/wait_kind.h"

#define WAIT_KIND_INFO(id, name, noun, is_lock) [WAIT_##id] = {name, noun, is_lock},
const struct wait_kind_info wait_kind_infos[WAIT_KIND_LIMIT] = {WAIT_KINDS(WAIT_KIND_INFO)};
