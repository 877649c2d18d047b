#include "collect/run_facts.h"

#include <glib.h>
#include <sched.h>
#include <stdbool.h>

#include "base/text.h"

enum {
    CPU_SET_LIMIT = 8192 /* the kernel's */
};

static char *quote_command(char *const *command)
{
    GString *line = g_string_new(NULL);
    for (char *const *word = command; *word; word++) {
        g_autofree char *quoted = text_shell_word(*word);
        g_string_append_printf(line, "%s%s", word == command ? "" : " ", quoted);
    }
    return g_string_free(line, false);
}

static uint32_t allowed_cpu_count(pid_t pid)
{
    cpu_set_t cpus[CPU_SET_LIMIT / CPU_SETSIZE] = {0};
    sched_getaffinity(pid, sizeof cpus, cpus);
    return (uint32_t)CPU_COUNT_S(sizeof cpus, cpus);
}

struct run_record run_facts_init(struct run_facts *facts, const char *program, char *const *command,
                                 pid_t pid)
{
    uname(&facts->machine);
    facts->command = quote_command(command);
    return (struct run_record){.program = program,
                               .command = facts->command,
                               .host = facts->machine.nodename,
                               .kernel = facts->machine.release,
                               .architecture = facts->machine.machine,
                               .weft_version = WEFT_VERSION,
                               .cpus = allowed_cpu_count(pid)};
}

void run_facts_deinit(struct run_facts *facts)
{
    g_free(facts->command);
}
