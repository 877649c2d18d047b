/* Stalls on an object from `new`, after catching the exception of a `new` that fails. */
#include <atomic>
#include <memory>

#include "workload.h"

struct counter {
    std::atomic<long> count;
};

FRAME static void use_new(counter &shared)
{
    for (double end_s = thread_cpu_s() + 0.15; thread_cpu_s() < end_s;) {
        for (int round = 0; round < ROUNDS_PER_CLOCK_READ; round++)
            shared.count++;
    }
}

int main(int argc, char **)
{
    try {
        void *volatile impossible = ::operator new(SIZE_MAX / 2 / argc);
        ::operator delete(impossible);
        return 1;
    } catch (const std::bad_alloc &) {
        auto shared = std::make_unique<counter>(); /* new */
        use_new(*shared);
    }
}
