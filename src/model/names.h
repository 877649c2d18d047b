/* The parts of function and file names that people recognise. */
#pragma once

#include <glib.h>

/* A demangled name without its return type, template arguments, parameters and qualifiers:
 * "std::vector::push_back". Any other name comes back as it is. Free it with g_free. */
char *name_plain(const char *name);

/* What follows the first "::" of a plain name, or NULL if it has no scope. */
const char *name_without_scope(const char *plain);

/* The last two parts of a plain name: "DBImpl::Write" of "rocksdb::DBImpl::Write". */
const char *name_in_class(const char *plain);

/* What follows the last slash. */
const char *name_of_file(const char *path);
