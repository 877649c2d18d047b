/* Usage: decode FILE
 *
 * Reads, checks and decodes a recording, as every report must, and does nothing with the rows. */
#include <err.h>

#include "recording/reader.h"

int main(int argc, char **argv)
{
    if (argc != 2)
        errx(2, "usage: decode FILE");
    GError *error = NULL;
    struct recording_reader *reader = recording_reader_create(argv[1], &error);
    if (!reader)
        errx(1, "%s", error->message);
    struct recording_chunk chunk;
    do {
        if (!recording_reader_next(reader, &chunk, &error))
            errx(1, "%s", error->message);
    } while (chunk.row_count);
    recording_reader_destroy(reader);
    return 0;
}
