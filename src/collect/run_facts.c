#include "collect/run_facts.h"

#include <glib.h>
#include <stdbool.h>

#include "base/text.h"
#include "collect/process_status.h"

static char *quote_command(char *const *command)
{
    GString *line = g_string_new(NULL);
    for (char *const *word = command; *word; word++) {
        g_autofree char *quoted = text_shell_word(*word);
        g_string_append_printf(line, "%s%s", word == command ? "" : " ", quoted);
    }
    return g_string_free(line, false);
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
                               .cpus = process_allowed_cpus(pid)};
}

void run_facts_deinit(struct run_facts *facts)
{
    g_free(facts->command);
}
