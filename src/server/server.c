#include "server/server.h"

#include <signal.h>

#include "base/cleanup.h"
#include "base/error.h"
#include "base/text.h"
#include "server/api.h"
#include "server/assets.h"
#include "server/guard.h"
#include "server/http.h"

enum status {
    STATUS_OK = 200,
    STATUS_SEE_OTHER = 303,
    STATUS_BAD_REQUEST = 400,
    STATUS_FORBIDDEN = 403,
    STATUS_NOT_FOUND = 404,
    STATUS_BAD_METHOD = 405,
    STATUS_TOO_LARGE = 413,
    STATUS_NO_ANSWER = 422, /* a sound question, to which the recording has none */
};

struct server {
    struct guard guard;
    uint16_t port;
    struct library *library;
    struct http *http;
};

// clang-format off
static const char *const headers[] = {
    "Content-Security-Policy",
    ("default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
     "worker-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"),
    "Cross-Origin-Opener-Policy", "same-origin",
    "Cross-Origin-Resource-Policy", "same-origin",
    "X-Content-Type-Options", "nosniff",
    "Referrer-Policy", "no-referrer",
    "Cache-Control", "no-store",
    NULL,
};
// clang-format on

static const struct {
    const char *path;
    api_handler *handler;
} routes[] = {
    {"/api/recording", api_recording},   {"/api/notes", api_notes},
    {"/api/report", api_report},         {"/api/grid", api_grid},
    {"/api/grid/cells", api_grid_cells}, {"/api/grid/rows", api_grid_rows},
    {"/api/grid/row", api_grid_row},     {"/api/grid/csv", api_grid_csv},
    {"/api/flame", api_flame},           {"/api/timeline", api_timeline},
    {"/api/episode", api_episode},
};

static struct http_response say(enum status status, const char *message)
{
    char *text = text_printable(message);
    return (struct http_response){
        status, {"text/plain; charset=utf-8", g_bytes_new_take(text, strlen(text))}};
}

static struct http_response lead_to_page(const struct server *server)
{
    struct http_response response = say(STATUS_SEE_OTHER, "the viewer is at another address");
    response.location = g_strdup_printf("/%s/", server->guard.token);
    return response;
}

static struct http_response route(const struct server *server, const char *path,
                                  const struct ask *ask)
{
    struct http_response response = {STATUS_OK};
    if (assets_find(path + 1, &response.reply))
        return response;
    for (size_t i = 0; i < G_N_ELEMENTS(routes); i++) {
        g_autoptr(GError) error = NULL;
        if (strcmp(path, routes[i].path) != 0)
            continue;
        if (routes[i].handler(server->library, ask, &response.reply, &error))
            return response;
        bool is_misuse = g_error_matches(error, WEFT_ERROR, ERROR_USAGE);
        return say(is_misuse ? STATUS_BAD_REQUEST : STATUS_NO_ANSWER, error->message);
    }
    return say(STATUS_NOT_FOUND, "there is no such page");
}

static struct http_response respond(void *context, const struct http_request *request)
{
    struct server *server = context;
    if (!guard_trusts(request->host, request->origin))
        return say(STATUS_FORBIDDEN,
                   "the viewer answers only its own page, at 127.0.0.1 or localhost");
    if (strcmp(request->method, "GET") != 0 && strcmp(request->method, "HEAD") != 0)
        return say(STATUS_BAD_METHOD, "the viewer takes only GET and HEAD");
    if (request->has_body)
        return say(STATUS_TOO_LARGE, "a request has no body");
    const char *path = guard_unlock(&server->guard, request->path);
    if (path ? !*path : guard_redeem(&server->guard, request->path))
        return lead_to_page(server);
    if (!path)
        return say(STATUS_FORBIDDEN,
                   "open the address that `weft view` printed; it is new for each run");
    return route(server, path, &request->ask);
}

static bool start_threads(struct server *server, int listener, GError **error)
{
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    server->http = http_start(listener, respond, server, headers, error);
    if (server->http)
        library_warm_up(server->library);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return server->http;
}

struct server *server_start(const struct server_options *options, GError **error)
{
    g_autofree struct server *server = g_new0(struct server, 1);
    server->port = options->port;
    /* A port that is taken should not have to wait for a large recording. */
    AUTO_CLOSE int listener =
        guard_init(&server->guard, error) ? http_listen(&server->port, error) : -1;
    if (listener >= 0)
        server->library =
            library_open(options->path, options->source_maps, options->reading, error);
    if (!server->library)
        return NULL;
    if (start_threads(server, steal_fd(&listener), error))
        return g_steal_pointer(&server);
    library_close(server->library);
    return NULL;
}

void server_stop(struct server *server)
{
    http_stop(server->http);
    library_close(server->library);
    g_free(server);
}

char *server_url(const struct server *server)
{
    return g_strdup_printf("http://127.0.0.1:%u/%s/", server->port, server->guard.token);
}

char *server_ticket_url(const struct server *server)
{
    return g_strdup_printf("http://127.0.0.1:%u/%s", server->port, server->guard.ticket);
}
