/* One spelling for each source file, however a compiler put its path together. */
#pragma once

/* Joins the parts from the last absolute one on, and resolves "." and "..". Parts may be NULL. The
 * result is relative only if all parts are. Free it with g_free. */
char *source_path(const char *build_directory, const char *directory, const char *name);
