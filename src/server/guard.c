#include "server/guard.h"

#include <errno.h>
#include <stdint.h>
#include <sys/random.h>

#include "base/error.h"

static bool make_secret(char *secret, GError **error)
{
    uint8_t bytes[TOKEN_LENGTH / 2];
    if (getrandom(bytes, sizeof bytes, 0) != sizeof bytes)
        return error_set_system(error, errno, "cannot make a random token");
    for (size_t i = 0; i < sizeof bytes; i++)
        g_snprintf(secret + 2 * i, 3, "%02x", bytes[i]);
    return true;
}

bool guard_init(struct guard *guard, GError **error)
{
    *guard = (struct guard){0};
    return make_secret(guard->token, error) && make_secret(guard->ticket, error);
}

bool guard_trusts(const char *host, const char *origin)
{
    /* Any other name may be one that its owner has pointed at 127.0.0.1. */
    if (!host || !g_regex_match_simple("^(127\\.0\\.0\\.1|localhost|\\[::1\\])(:[0-9]+)?$", host,
                                       G_REGEX_CASELESS | G_REGEX_RAW, 0))
        return false;
    g_autofree char *own_origin = g_strconcat("http://", host, NULL);
    return !origin || g_ascii_strcasecmp(origin, own_origin) == 0;
}

/* It takes as long whichever character is wrong. */
static const char *skip_secret(const char *path, const char *secret)
{
    if (*path++ != '/' || strnlen(path, TOKEN_LENGTH) < TOKEN_LENGTH)
        return NULL;
    unsigned difference = 0;
    for (size_t i = 0; i < TOKEN_LENGTH; i++)
        difference |= (unsigned)(path[i] ^ secret[i]);
    return difference ? NULL : path + TOKEN_LENGTH;
}

const char *guard_unlock(const struct guard *guard, const char *path)
{
    const char *rest = skip_secret(path, guard->token);
    return rest && (!*rest || *rest == '/') ? rest : NULL;
}

bool guard_redeem(struct guard *guard, const char *path)
{
    return g_strcmp0(skip_secret(path, guard->ticket), "") == 0 &&
           g_atomic_int_compare_and_exchange(&guard->is_ticket_used, false, true);
}
