/* Waits in turn on the C++ library's locks and other words, as wait_words.c does on glibc's. */
#include <barrier>
#include <condition_variable>
#include <future>
#include <latch>
#include <memory>
#include <mutex>
#include <semaphore>
#include <shared_mutex>
#include <thread>

#include "blocking.h"

namespace store
{
struct Cache {
    long hits = 0;
    std::mutex lock;
} cache;

struct Queue {
    std::mutex lock;
    std::condition_variable filled;
    bool is_full = false;
};
} // namespace store

static std::shared_mutex table_lock;
static std::once_flag setup_once;
static pthread_t inner_waiter;

FRAME static void wait_cache(void *)
{
    std::lock_guard<std::mutex> guard(store::cache.lock);
    store::cache.hits++;
}

FRAME static void wait_queue(void *pointer)
{
    auto *queue = static_cast<store::Queue *>(pointer);
    std::unique_lock<std::mutex> guard(queue->lock);
    queue->filled.wait(guard, [queue] { return queue->is_full; });
}

FRAME static void wait_table(void *)
{
    std::shared_lock<std::shared_mutex> guard(table_lock);
}

FRAME static void wait_setup(void *)
{
    std::call_once(setup_once, abort);
}

FRAME static void wait_settings(void *)
{
    static pthread_t settings = start_blocked(wait_settings, nullptr);
    inner_waiter = settings;
}

FRAME static void wait_future(void *future)
{
    static_cast<std::future<void> *>(future)->wait();
}

FRAME static void wait_thread(void *thread)
{
    static_cast<std::thread *>(thread)->join();
}

template <typename Release> static void block(void (*routine)(void *), void *argument, Release go)
{
    pthread_t waiter = start_blocked(routine, argument);
    go();
    join(waiter);
}

#if __cplusplus >= 202002L
static std::latch start_line(1);
static std::counting_semaphore<8> tokens(0);
static std::barrier<> gate(2);

FRAME static void wait_latch(void *)
{
    start_line.wait();
}

FRAME static void wait_tokens(void *)
{
    tokens.acquire();
}

FRAME static void wait_gate(void *)
{
    gate.arrive_and_wait();
}

static void use_cpp20()
{
    block(wait_latch, nullptr, [] { start_line.count_down(); });
    block(wait_tokens, nullptr, [] { tokens.release(); });
    block(wait_gate, nullptr, [] { gate.arrive_and_wait(); });
}
#endif

int main()
{
#if __cplusplus >= 202002L
    use_cpp20();
#endif
    store::cache.lock.lock();
    block(wait_cache, nullptr, [] { store::cache.lock.unlock(); });
    auto queue = std::make_unique<store::Queue>();
    block(wait_queue, queue.get(), [&] {
        queue->is_full = true;
        queue->filled.notify_one();
    });
    table_lock.lock();
    block(wait_table, nullptr, [] { table_lock.unlock(); });
    std::call_once(setup_once, [] { inner_waiter = start_blocked(wait_setup, nullptr); });
    join(inner_waiter);
    wait_settings(nullptr);
    join(inner_waiter);
    std::promise<void> promise;
    std::future<void> future = promise.get_future();
    block(wait_future, &future, [&] { promise.set_value(); });
    std::promise<void> farewell;
    std::thread lingerer([&] {
        name_thread("lingerer");
        farewell.get_future().wait();
    });
    block(wait_thread, &lingerer, [&] { farewell.set_value(); });
}
