#include "server/http.h"

#include <arpa/inet.h>
#include <dlfcn.h>
#include <errno.h>
#include <microhttpd.h>

#include "base/cleanup.h"
#include "base/error.h"

/* Linking it would load GnuTLS and ten more libraries into the recorder too. */
#define LIBRARY_NAME "libmicrohttpd.so.12"
#define LIBRARY_FUNCTIONS(X)                                                                       \
    X(start_daemon)                                                                                \
    X(stop_daemon)                                                                                 \
    X(lookup_connection_value)                                                                     \
    X(get_connection_values)                                                                       \
    X(create_response_from_buffer)                                                                 \
    X(create_response_from_callback)                                                               \
    X(add_response_header)                                                                         \
    X(queue_response)                                                                              \
    X(destroy_response)

enum {
    /* A longer request line or header gets 414 or 431. */
    REQUEST_BYTES = 64 << 10,
    /* A browser opens six. */
    CONNECTION_LIMIT = 128,
    IDLE_TIMEOUT_S = 30,
    STREAM_BLOCK_BYTES = 256 << 10,
};

struct http {
#define DECLARE(name) __typeof__(MHD_##name) *name; /* NOLINT(bugprone-macro-parentheses) */
    LIBRARY_FUNCTIONS(DECLARE)
    struct MHD_Daemon *daemon;
    http_handler *handler;
    void *context;
    const char *const *headers;
};

struct streaming {
    struct reply_stream source;
    bool has_more;
    char *piece;
    size_t size;
    size_t sent;
};

static ssize_t read_stream(void *context, uint64_t position G_GNUC_UNUSED, char *buffer,
                           size_t room)
{
    struct streaming *streaming = context;
    while (streaming->sent == streaming->size) {
        if (!streaming->has_more)
            return MHD_CONTENT_READER_END_OF_STREAM;
        free(streaming->piece);
        FILE *stream = open_memstream(&streaming->piece, &streaming->size);
        streaming->has_more = streaming->source.write(streaming->source.context, stream);
        streaming->sent = 0;
        (void)fclose(stream);
    }
    size_t count = MIN(room, streaming->size - streaming->sent);
    memcpy(buffer, streaming->piece + streaming->sent, count);
    streaming->sent += count;
    return (ssize_t)count;
}

static void end_stream(void *context)
{
    struct streaming *streaming = context;
    streaming->source.destroy(streaming->source.context);
    free(streaming->piece);
    g_free(streaming);
}

/* Takes over the reply. */
static struct MHD_Response *create_response(const struct http *http, struct reply reply)
{
    if (reply.body) {
        g_autoptr(GBytes) body = reply.body;
        return http->create_response_from_buffer(
            g_bytes_get_size(body), (void *)g_bytes_get_data(body, NULL), MHD_RESPMEM_MUST_COPY);
    }
    struct streaming *streaming = g_new(struct streaming, 1);
    *streaming = (struct streaming){reply.stream, true};
    return http->create_response_from_callback(MHD_SIZE_UNKNOWN, STREAM_BLOCK_BYTES, read_stream,
                                               streaming, end_stream);
}

static enum MHD_Result send_response(const struct http *http, struct MHD_Connection *connection,
                                     struct http_response answer)
{
    g_autofree char *location = answer.location;
    struct MHD_Response *response = create_response(http, answer.reply);
    if (!response)
        return MHD_NO;
    http->add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, answer.reply.content_type);
    if (location)
        http->add_response_header(response, MHD_HTTP_HEADER_LOCATION, location);
    for (const char *const *header = http->headers; *header; header += 2)
        http->add_response_header(response, header[0], header[1]);
    enum MHD_Result result = http->queue_response(connection, answer.status, response);
    http->destroy_response(response);
    return result;
}

static enum MHD_Result add_argument(void *ask, enum MHD_ValueKind kind G_GNUC_UNUSED,
                                    const char *name, const char *value)
{
    ask_add(ask, name, value ?: "");
    return MHD_YES;
}

static enum MHD_Result on_request(void *context, struct MHD_Connection *connection,
                                  const char *path, const char *method,
                                  const char *version G_GNUC_UNUSED,
                                  const char *upload G_GNUC_UNUSED,
                                  size_t *upload_size G_GNUC_UNUSED, void **state)
{
    const struct http *http = context;
#define HEADER(name)                                                                               \
    http->lookup_connection_value(connection, MHD_HEADER_KIND, MHD_HTTP_HEADER_##name)
    struct http_request request = {method, path, HEADER(HOST), HEADER(ORIGIN),
                                   .has_body = HEADER(TRANSFER_ENCODING) ||
                                               strcmp(HEADER(CONTENT_LENGTH) ?: "0", "0") != 0};
    /* A response to the first call, which has only the headers, closes the connection. */
    if (!*state && !request.has_body) {
        *state = context;
        return MHD_YES;
    }
    ask_init(&request.ask);
    http->get_connection_values(connection, MHD_GET_ARGUMENT_KIND, add_argument, &request.ask);
    struct http_response response = http->handler(http->context, &request);
    ask_deinit(&request.ask);
    return send_response(http, connection, response);
}

int http_listen(uint16_t *port, GError **error)
{
    AUTO_CLOSE int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    struct sockaddr_in address = {AF_INET, htons(*port), {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) != 0 ||
        bind(fd, (struct sockaddr *)&address, size) != 0 || listen(fd, SOMAXCONN) != 0 ||
        getsockname(fd, (struct sockaddr *)&address, &size) != 0) {
        error_set_system(error, errno, "cannot listen on 127.0.0.1:%u", *port);
        return -1;
    }
    *port = ntohs(address.sin_port);
    return steal_fd(&fd);
}

static bool load_library(struct http *http, GError **error)
{
    void *library = dlopen(LIBRARY_NAME, RTLD_NOW);
    bool is_loaded = library;
#define LOAD(name) is_loaded = is_loaded && (http->name = dlsym(library, "MHD_" #name));
    LIBRARY_FUNCTIONS(LOAD)
    if (!is_loaded)
        error_set(error, "the viewer needs libmicrohttpd: %s", dlerror());
    return is_loaded;
}

struct http *http_start(int listener, http_handler *handler, void *context,
                        const char *const *headers, GError **error)
{
    AUTO_CLOSE int fd = listener;
    g_autofree struct http *http = g_new(struct http, 1);
    *http = (struct http){.handler = handler, .context = context, .headers = headers};
    if (!load_library(http, error))
        return NULL;
    http->daemon = http->start_daemon(
        MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD, 0, NULL, NULL, on_request,
        http, MHD_OPTION_LISTEN_SOCKET, steal_fd(&fd), MHD_OPTION_CONNECTION_MEMORY_LIMIT,
        (size_t)REQUEST_BYTES, MHD_OPTION_CONNECTION_LIMIT, (unsigned)CONNECTION_LIMIT,
        MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_TIMEOUT_S, MHD_OPTION_END);
    if (http->daemon)
        return g_steal_pointer(&http);
    error_set(error, "cannot start the HTTP server");
    return NULL;
}

void http_stop(struct http *http)
{
    http->stop_daemon(http->daemon);
    g_free(http);
}
