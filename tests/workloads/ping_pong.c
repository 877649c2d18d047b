/* ping_pong ROUNDS [anywhere]: on one CPU unless told otherwise. Prints each player's CPU clock and
 * how often it blocked. */
#include "ping_pong.h"

int main(int argc, char **argv)
{
    if (argc < 3)
        stay_on_this_cpu();
    struct player players[2];
    ping_pong(players, count_argument(argv, 1));
    for (int side = 0; side < 2; side++) {
        printf("%c{\"tid\": %d, \"cpu_s\": %f, \"wait_count\": %ld}\n", side ? ',' : '[',
               players[side].tid, players[side].cpu_s, players[side].block_count);
    }
    puts("]");
    return 0;
}
