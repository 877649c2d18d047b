/* Workers sync a journal in the current folder after every record. Fixed: once, at the end. */
#include <fcntl.h>

#include "harness.h"

enum {
    RECORDS_PER_WORKER = 1000,
    RECORD_UNITS = 400,
};

static int journal;

__attribute__((noinline)) static void commit(void)
{
    check(fdatasync(journal) == 0, "fdatasync"); /* the culprit */
}

static void *write_records(void *unused)
{
    static const char record[] = "a record\n";
    for (int count = 0; count < RECORDS_PER_WORKER; count++) {
        COMPUTE(RECORD_UNITS);
        check(write(journal, record, strlen(record)) > 0, "write");
        if (!is_fixed)
            commit();
    }
    return unused;
}

int main(int argc, char **argv)
{
    start_example(argc, argv);
    journal = open("example.journal", O_WRONLY | O_CREAT | O_EXCL | O_APPEND, 0600);
    check(journal >= 0, "example.journal");
    run_workers(write_records);
    commit();
    unlink("example.journal");
    return finish_example();
}
