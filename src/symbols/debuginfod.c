#include "symbols/debuginfod.h"

#include "base/units.h"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <errno.h>
#include <stdatomic.h>
#include <unistd.h>

/* Linking it would load curl and thirty more libraries at every start of weft. */
#define LIBRARY_NAME "libdebuginfod.so.1"
/* How long a server may send nothing, unless the user says. The library would wait 90 s, thrice. */
#define SILENCE_LIMIT_NS (5 * NS_PER_S)

#define LIBRARY_FUNCTION(library, name) ((__typeof__(name) *)dlsym(library, #name))

struct download {
    const struct environment *environment;
    void *library;
    long received_bytes;
    uint64_t last_news_ns;
    bool timed_out;
};

/* A program maps dozens of files, and a dead server should be waited for only once. */
static atomic_bool has_given_up;
/* The library's progress callback has no context argument. */
static _Thread_local struct download *current_download;

static uint64_t silence_limit_ns(void)
{
    const char *chosen = g_getenv(DEBUGINFOD_TIMEOUT_ENV_VAR);
    uint64_t limit_ns = 0;
    return chosen && duration_parse(chosen, &limit_ns, NULL) && limit_ns > 0 ? limit_ns
                                                                             : SILENCE_LIMIT_NS;
}

static int on_progress(debuginfod_client *client, long received_bytes, long total_bytes)
{
    struct download *download = current_download;
    const struct environment *environment = download->environment;
    /* Until a server answers, the library counts its own rounds instead of bytes. */
    bool has_answer = LIBRARY_FUNCTION(download->library, debuginfod_get_url)(client) != NULL;
    if (has_answer && received_bytes != download->received_bytes) {
        download->received_bytes = received_bytes;
        download->last_news_ns = monotonic_ns();
    }
    download->timed_out = monotonic_ns() - download->last_news_ns > silence_limit_ns();

    g_autofree char *share = total_bytes > 0
                                 ? g_strdup_printf(": %.0f%%", 100.0 * received_bytes / total_bytes)
                                 : g_strdup("");
    bool is_wanted = environment_progress(environment, "downloading debug information for %s%s",
                                          environment->module, share);
    return !is_wanted || download->timed_out;
}

/* 0 with *path set, or a negative error number. */
static int query(void *library, const char *build_id, char **path)
{
    debuginfod_client *client = LIBRARY_FUNCTION(library, debuginfod_begin)();
    if (!client)
        return -ENOMEM;
    LIBRARY_FUNCTION(library, debuginfod_set_progressfn)(client, on_progress);
    int fd = LIBRARY_FUNCTION(library, debuginfod_find_debuginfo)(
        client, (const unsigned char *)build_id, 0, path);
    LIBRARY_FUNCTION(library, debuginfod_end)(client);
    if (fd < 0)
        return fd;
    close(fd);
    return 0;
}

static void give_up(struct environment *environment, const char *reason)
{
    if (!atomic_exchange(&has_given_up, true))
        environment_warn(environment, "no more debug information is downloaded: %s", reason);
}

char *debuginfod_download(struct environment *environment, const char *build_id)
{
    if (!environment->options.use_debuginfod || has_given_up)
        return NULL;
    const char *servers = g_getenv(DEBUGINFOD_URLS_ENV_VAR);
    if (!servers || servers[0] == '\0') {
        give_up(environment,
                "set " DEBUGINFOD_URLS_ENV_VAR " to the address of a debuginfod server");
        return NULL;
    }
    /* It stays loaded: curl and the TLS libraries do not survive being unloaded. */
    void *library = dlopen(LIBRARY_NAME, RTLD_LAZY | RTLD_LOCAL);
    if (!library) {
        give_up(environment, "install " LIBRARY_NAME ", the debuginfod client of elfutils");
        return NULL;
    }
    if (!environment_progress(environment, "downloading debug information for %s",
                              environment->module))
        return NULL;

    struct download download = {environment, library, .last_news_ns = monotonic_ns()};
    char *path = NULL;
    current_download = &download;
    int result = query(library, build_id, &path);
    current_download = NULL;

    if (result == 0)
        return path;
    if (download.timed_out || result != -ENOENT) {
        g_autofree char *reason =
            g_strdup_printf("debuginfod failed (%s); check " DEBUGINFOD_URLS_ENV_VAR,
                            g_strerror(download.timed_out ? ETIMEDOUT : -result));
        give_up(environment, reason);
    }
    return NULL;
}
