/* Usage: heap_blocks MODE... In each mode it stalls on a word of memory that it got in that way, in
 * a function named use_MODE. A comment marks each allocation that a test looks for. */
#include <malloc.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "workload.h"

enum {
    SMALL_SIZE = 200,
    /* glibc maps and unmaps a block of this size, whatever came before. */
    LARGE_SIZE = 64 << 20,
    PAGE_BYTES = 4096,
    ROUNDS = 20000,
};

#define USE_S 0.15

INLINED void use(char *memory)
{
    atomic_long *word = (atomic_long *)memory;
    *word = 0;
    for (double end_s = thread_cpu_s() + USE_S; thread_cpu_s() < end_s;) {
        for (int round = 0; round < ROUNDS; round++)
            ++*word;
    }
}

/* Keeps the compiler from leaving a call out. */
FRAME static char *kept(void *block)
{
    require(block != NULL, "allocation");
    return block;
}

FRAME static void use_grown(void)
{
    char *block = kept(malloc(SMALL_SIZE));
    use(kept(realloc(block, PAGE_BYTES * 2)) + PAGE_BYTES); /* grown */
}

FRAME static void use_nested(void)
{
    use(kept(reallocarray(NULL, SMALL_SIZE, 2)) + SMALL_SIZE); /* nested */
}

FRAME static void use_placed(void)
{
    void *block = NULL;
    errno = posix_memalign(&block, PAGE_BYTES, SMALL_SIZE); /* placed */
    use(kept(block) + SMALL_SIZE / 2 / 8 * 8);
}

FRAME static void use_large(void)
{
    use(kept(calloc(LARGE_SIZE / 8, 8)) + LARGE_SIZE / 2); /* large */
}

FRAME static void use_first(char *block)
{
    use(block);
}

FRAME static void use_reused(char *block)
{
    use(block + SMALL_SIZE - 8);
}

static void reuse(void)
{
    char *first = kept(malloc(SMALL_SIZE)); /* first */
    uintptr_t address = (uintptr_t)first;
    use_first(first);
    free(first);
    char *second = kept(malloc(SMALL_SIZE)); /* reused */
    require((uintptr_t)second == address, "reuse");
    use_reused(second);
}

FRAME static void use_unmapped(char *page)
{
    use(page);
}

FRAME static void use_mapping(char *page)
{
    use(page + PAGE_BYTES / 2);
}

static void use_mapped(void)
{
    char *block = kept(malloc(LARGE_SIZE)); /* unmapped */
    char *page = block + PAGE_BYTES - (uintptr_t)block % PAGE_BYTES;
    use_unmapped(page);
    free(block);
    char *mapped = mmap(page, PAGE_BYTES, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
    require(mapped != MAP_FAILED, "mmap");
    use_mapping(mapped);
}

FRAME static void use_lasting(void)
{
    char *block = kept(malloc(SMALL_SIZE)); /* lasting */
    sleep_s(1);
    use(block);
}

static void *print_addresses(void *unused)
{
    for (size_t size = 1; size <= LARGE_SIZE; size *= 4)
        printf("%p\n", kept(malloc(size)));
    return unused;
}

static void addresses(void)
{
    print_addresses(NULL);
    pthread_join(start_thread(print_addresses, NULL), NULL);
}

/* Nearly all of its time is spent in the allocator and its probes. */
FRAME static void churn(void)
{
    for (double end_s = thread_cpu_s() + 2 * USE_S; thread_cpu_s() < end_s;) {
        for (int round = 0; round < ROUNDS / 10; round++)
            free(kept(calloc(ROUNDS, 4)));
    }
}

static void forked(void)
{
    if (fork() == 0) {
        free(kept(malloc(SMALL_SIZE)));
        _exit(0);
    }
    int status = 0;
    require(wait(&status) > 0 && status == 0, "the child");
}

static void cue(void)
{
    puts("ready");
    fflush(stdout);
    getchar();
}

static const struct {
    const char *name;
    void (*run)(void);
} modes[] = {
    {"grown", use_grown}, {"nested", use_nested}, {"placed", use_placed},   {"large", use_large},
    {"reused", reuse},    {"mapped", use_mapped}, {"addresses", addresses}, {"churn", churn},
    {"forked", forked},   {"cue", cue},           {"lasting", use_lasting},
};

int main(int argc, char **argv)
{
    for (int word = 1; word < argc; word++) {
        size_t index = 0;
        while (strcmp(modes[index].name, argv[word]) != 0)
            require(++index < sizeof modes / sizeof *modes, "no such mode");
        modes[index].run();
    }
    return 0;
}
