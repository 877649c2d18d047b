/* library_user SECONDS: spends them in hidden_library.c. */
#include "workload.h"

void library_entry(double seconds);

int main(int argc, char **argv)
{
    require(argc == 2, "usage");
    library_entry(seconds_argument(argv, 1));
    return 0;
}
