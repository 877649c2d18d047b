#include "classes.h"
#include "probe.h"

#include <array>
#include <atomic>
#include <condition_variable>
#include <memory>
#include <shared_mutex>
#include <vector>

static probe_function *wait_on;

namespace store
{

struct Counted {
    long count;
    std::mutex guard;
};

struct Cache : Counted {
    struct Shard {
        long hits;
        std::mutex mutex_;
    };
    static std::shared_mutex registry;
    std::array<Shard, 4> shards;
    std::condition_variable changed;
    std::pair<long, std::atomic<int>> state;

    APART void touch();
};

std::shared_mutex Cache::registry;
Cache cache; // NOLINT(cert-err58-cpp): a global object is what is tested

void Cache::touch()
{
    WAIT(&guard, "field store::Cache.guard: std::mutex+0");
    WAIT(&shards[2].mutex_, "field store::Cache.shards[2].mutex_: std::mutex+0");
    count++;
}

} // namespace store

namespace
{
std::once_flag once;
}

using Shard = store::Cache::Shard;

static APART void globals()
{
    static std::recursive_mutex inner;
    WAIT(&store::cache.guard, "global store::cache.guard: std::mutex+0");
    WAIT(&store::cache.shards[1].mutex_, "global store::cache.shards[1].mutex_: std::mutex+0");
    WAIT((char *)&store::cache.changed + 44,
         "global store::cache.changed: std::condition_variable+44");
    WAIT(&store::cache.state.second, "global store::cache.state.second: std::atomic<int>+0");
    WAIT(&store::Cache::registry, "global store::Cache::registry: std::shared_mutex+0");
    WAIT(&once, "global once: std::once_flag+0");
    WAIT(&inner, "global globals::inner: std::recursive_mutex+0");
}

APART void by_smart_pointers()
{
    auto unique = std::make_unique<Shard>();
    auto shared = std::make_shared<Shard>();
    KEEP(&unique);
    KEEP(&shared);
    WAIT(&unique->mutex_, "field store::Cache::Shard.mutex_: std::mutex+0");
    WAIT(&shared->mutex_, "field store::Cache::Shard.mutex_: std::mutex+0");
}

APART void by_vectors()
{
    std::vector<Shard> shards(6);
    std::vector<std::mutex> forks(5);
    KEEP(&shards);
    KEEP(&forks);
    WAIT(&shards[4].mutex_, "field store::Cache::Shard.mutex_: std::mutex+0");
    WAIT(&forks[3], "pointer forks[3]: std::mutex+0");
    WAIT(forks.data() + forks.size(), "none");
}

APART void by_declared_class(Service &service)
{
    WAIT(&service.mutex, "field Service.mutex: std::mutex+0");
    KEEP(&service);
}

void run(probe_function *probe)
{
    wait_on = probe;
    globals();
    std::make_unique<store::Cache>()->touch();
    by_smart_pointers();
    by_vectors();
    by_declared_class(*std::make_unique<Service>());
}
