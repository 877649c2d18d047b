#include "collect/user/open_files.h"

#include <fcntl.h>
#include <inttypes.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/units.h"
#include "collect/process_status.h"
#include "collect/socket_name.h"

/* The kernel takes a millisecond or more to list its sockets, and a server has ever new ones. */
#define REREAD_INTERVAL_NS (100 * NS_PER_MS)

#define ANONYMOUS_PREFIX "anon_inode:"

struct known_socket {
    uint64_t inode;
    struct socket_facts facts;
    char path[];
};

static struct known_socket *add_socket(struct open_files *files, uint64_t inode,
                                       struct socket_facts facts, const char *path)
{
    struct known_socket *socket = g_malloc(sizeof *socket + strlen(path) + 1);
    *socket = (struct known_socket){inode, facts};
    socket->facts.path = memcpy(socket->path, path, strlen(path) + 1);
    g_hash_table_replace(files->sockets, &socket->inode, socket);
    return socket;
}

static char **read_table(uint32_t tid, const char *name)
{
    g_autofree char *text = process_read_file((pid_t)tid, name, NULL);
    return g_strsplit(text ?: "", "\n", -1);
}

/* Each word of an address is printed as a number. */
static void parse_address(const char *digits, uint8_t *address)
{
    const size_t word_digits = 2 * sizeof(uint32_t);
    for (size_t i = 0; i < strlen(digits) / word_digits; i++) {
        g_autofree char *word = g_strndup(digits + i * word_digits, word_digits);
        memcpy(address + i * sizeof(uint32_t), &(uint32_t){(uint32_t)strtoul(word, NULL, 16)},
               sizeof(uint32_t));
    }
}

/* Listeners come first in a table, and a socket on the port of one was accepted. */
static void read_internet_table(struct open_files *files, uint32_t tid, const char *name,
                                uint16_t family, uint16_t type)
{
    g_auto(GStrv) lines = read_table(tid, name);
    g_autoptr(GHashTable) served_ports = g_hash_table_new(NULL, NULL);
    for (char **line = lines; *line; line++) {
        struct socket_facts facts = {family, type};
        char peer[2 * sizeof facts.peer_address + 1];
        unsigned state = 0;
        uint64_t inode = 0;
        // NOLINTNEXTLINE(cert-err34-c): the kernel wrote these numbers
        if (sscanf(*line, "%*s %*[0-9A-F]:%hx %32[0-9A-F]:%hx %x %*s %*s %*s %*s %*s %" SCNu64,
                   &facts.own_port, peer, &facts.peer_port, &state, &inode) != 5)
            continue;
        if (state == TCP_LISTEN)
            g_hash_table_add(served_ports, GUINT_TO_POINTER(facts.own_port));
        facts.is_accepted = g_hash_table_contains(served_ports, GUINT_TO_POINTER(facts.own_port));
        parse_address(peer, facts.peer_address);
        add_socket(files, inode, facts, "");
    }
}

/* Only the end that listens or accepted has a path. */
static void read_unix_table(struct open_files *files, uint32_t tid)
{
    g_auto(GStrv) lines = read_table(tid, "net/unix");
    for (char **line = lines; *line; line++) {
        uint64_t inode = 0;
        int path_start = 0;
        // NOLINTNEXTLINE(cert-err34-c): the kernel wrote this number
        if (sscanf(*line, "%*s %*s %*s %*s %*s %*s %" SCNu64 " %n", &inode, &path_start) != 1)
            continue;
        const char *path = *line + path_start;
        add_socket(files, inode, (struct socket_facts){AF_UNIX, .is_accepted = *path}, path);
    }
}

static const struct socket_facts *find_socket(struct open_files *files, uint32_t tid,
                                              uint64_t inode)
{
    /* Sockets that come and go so fast are nearly always a server's connections. */
    static const struct socket_facts unlisted = {.is_accepted = true};
    if (!files->sockets)
        files->sockets = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, g_free);
    const struct known_socket *socket = g_hash_table_lookup(files->sockets, &inode);
    if (socket || monotonic_ns() < files->read_ns + REREAD_INTERVAL_NS)
        return socket ? &socket->facts : &unlisted;
    g_hash_table_remove_all(files->sockets);
    read_internet_table(files, tid, "net/tcp", AF_INET, SOCK_STREAM);
    read_internet_table(files, tid, "net/tcp6", AF_INET6, SOCK_STREAM);
    read_internet_table(files, tid, "net/udp", AF_INET, SOCK_DGRAM);
    read_internet_table(files, tid, "net/udp6", AF_INET6, SOCK_DGRAM);
    read_unix_table(files, tid);
    files->read_ns = monotonic_ns();
    socket = g_hash_table_lookup(files->sockets, &inode) ?: add_socket(files, inode, unlisted, "");
    return &socket->facts;
}

static char *name_file(const char *link, const struct statx *status)
{
    g_autofree char *target = g_file_read_link(link, NULL);
    if (!target)
        return g_strdup("");
    if (S_ISFIFO(status->stx_mode) && *target != '/')
        return g_strdup("pipe");
    if (g_str_has_prefix(target, ANONYMOUS_PREFIX))
        return g_strdup(target + strlen(ANONYMOUS_PREFIX));
    if (status->stx_nlink == 0 && g_str_has_suffix(target, DELETED_SUFFIX))
        target[strlen(target) - strlen(DELETED_SUFFIX)] = '\0';
    return g_steal_pointer(&target);
}

bool open_files_describe(struct open_files *files, uint32_t tid, uint32_t descriptor,
                         struct open_file *file)
{
    g_autofree char *link = g_strdup_printf("/proc/%u/fd/%u", tid, descriptor);
    /* A file system that the thread waits for must not hold up the recorder too. */
    struct statx status;
    if (statx(AT_FDCWD, link, AT_STATX_DONT_SYNC, STATX_TYPE | STATX_INO | STATX_NLINK, &status) !=
        0)
        return false;
    *file = (struct open_file){.number = status.stx_ino, .mode = status.stx_mode};
    g_autofree char *name = NULL;
    if (S_ISSOCK(file->mode)) {
        const struct socket_facts *socket = find_socket(files, tid, file->number);
        name = socket_name(socket);
        file->serves_requests = socket_serves_requests(socket);
    }
    name = name ?: name_file(link, &status);
    file->name = g_ref_string_new_intern(name);
    return true;
}

void open_files_deinit(struct open_files *files)
{
    g_clear_pointer(&files->sockets, g_hash_table_unref);
}
