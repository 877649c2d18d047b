#include "symbols/data_name.h"

#include <glib.h>

void data_name_deinit(struct data_name *name)
{
    g_free(name->text);
    g_free(name->type);
    *name = (struct data_name){0};
}
