/* Named entries on disk, to spare the next recording some work. An entry is replaced atomically
 * and checksummed, so what is loaded is exactly what some process once saved under that name.
 * Entries are private to the user, and the least recently used go when there are too many.
 *
 * Nothing here fails: a damaged, foreign or unwritable cache is an empty one, as is the
 * directory NULL. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* Room for the sections of a few large libraries. */
#define CACHE_CAPACITY_BYTES (UINT64_C(1) << 30)

/* The entry, mapped from its file at the start of a page; or NULL. */
GBytes *cache_load(const char *directory, const char *name);
void cache_save(const char *directory, const char *name, GBytes *contents);
void cache_remove(const char *directory, const char *name);
