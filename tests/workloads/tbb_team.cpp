/* Two TBB threads. With "even" they share the work; with "scraps" it comes in pieces so small that
 * they mostly look for more. It prints the CPU time of the work. */
#include <atomic>
#include <tbb/global_control.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include "workload.h"

static std::atomic<long> work_ns;

FRAME static void work(double seconds)
{
    work_ns += static_cast<long>(burn(seconds) * 1e9);
}

int main(int, char **argv)
{
    tbb::global_control control(tbb::global_control::max_allowed_parallelism, 2);
    tbb::task_arena(2).execute([argv] {
        if (strcmp(argv[1], "even") == 0) {
            tbb::parallel_for(0, 300, [](int) { work(0.002); });
            return;
        }
        for (int round = 0; round < 1500; round++)
            tbb::parallel_for(0, 2, [](int piece) { work(piece ? 0 : 0.0001); });
    });
    printf("{\"work_s\": %f}\n", static_cast<double>(work_ns) / 1e9);
}
