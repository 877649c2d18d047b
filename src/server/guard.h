/* Decides who may ask. A recording shows a program's code and the paths that it used, and loopback
 * is open to every user of the machine and to every page in the browser. */
#pragma once

#include <glib.h>
#include <stdbool.h>

enum {
    TOKEN_LENGTH = 32
};

struct guard {
    char token[TOKEN_LENGTH + 1]; /* the first part of every path */
    /* Leads to the token, once. Others can read the command line that starts the browser. */
    char ticket[TOKEN_LENGTH + 1];
    gint is_ticket_used;
};

bool guard_init(struct guard *guard, GError **error);

/* Whether these headers, of which either may be NULL, come from the viewer's own page or from no
 * page at all. Any port is right, since ssh may forward another. */
bool guard_trusts(const char *host, const char *origin);
/* What follows "/TOKEN" in `path`, or NULL if it does not begin so. */
const char *guard_unlock(const struct guard *guard, const char *path);
/* True the first time that `path` is "/TICKET". */
bool guard_redeem(struct guard *guard, const char *path);
