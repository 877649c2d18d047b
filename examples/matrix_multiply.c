/* Multiplies two matrices on several threads, the way a textbook writes it. The work is shared
 * evenly and no thread waits for another, yet it is slow: one line walks down a column, and so
 * misses the cache at every step. Weft's `source` view points at that line.
 *
 * Run it with --transpose to see the fix, which turns the columns into rows first. */
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum {
    SIZE = 1024,
    MAX_WORKERS = 4, /* with more, the run is too short to be worth looking at */
};

static double left[SIZE * SIZE], right[SIZE * SIZE], product[SIZE * SIZE];
static bool transposed;

struct worker {
    pthread_t thread;
    size_t first_row;
    size_t end_row;
};

static double dot_product(const double *row, const double *column, size_t column_stride)
{
    double sum = 0;
    for (size_t index = 0; index < SIZE; index++)
        sum += row[index] * column[index * column_stride];
    return sum;
}

static void *multiply_rows(void *argument)
{
    const struct worker *worker = argument;
    size_t stride = transposed ? 1 : SIZE;
    for (size_t row = worker->first_row; row < worker->end_row; row++) {
        for (size_t column = 0; column < SIZE; column++) {
            const double *column_start = &right[transposed ? column * SIZE : column];
            product[row * SIZE + column] = dot_product(&left[row * SIZE], column_start, stride);
        }
    }
    return NULL;
}

static void fill(double *matrix, size_t period)
{
    for (size_t index = 0; index < SIZE * SIZE; index++)
        matrix[index] = (double)(index % period);
}

static void transpose(double *matrix)
{
    for (size_t row = 0; row < SIZE; row++) {
        for (size_t column = 0; column < row; column++) {
            double below = matrix[row * SIZE + column];
            matrix[row * SIZE + column] = matrix[column * SIZE + row];
            matrix[column * SIZE + row] = below;
        }
    }
}

static double trace(const double *matrix)
{
    double sum = 0;
    for (size_t row = 0; row < SIZE; row++)
        sum += matrix[row * SIZE + row];
    return sum;
}

static size_t choose_worker_count(void)
{
    long cpus = sysconf(_SC_NPROCESSORS_ONLN);
    if (cpus < 2)
        return 2;
    return cpus < MAX_WORKERS ? (size_t)cpus : MAX_WORKERS;
}

int main(int argc, char **argv)
{
    transposed = argc == 2 && strcmp(argv[1], "--transpose") == 0;
    if (argc > 1 && !transposed) {
        fprintf(stderr, "usage: %s [--transpose]\n", argv[0]);
        return 2;
    }

    fill(left, 7);
    fill(right, 11);
    if (transposed)
        transpose(right);

    struct worker workers[MAX_WORKERS];
    size_t worker_count = choose_worker_count();
    for (size_t index = 0; index < worker_count; index++) {
        struct worker *worker = &workers[index];
        worker->first_row = SIZE * index / worker_count;
        worker->end_row = SIZE * (index + 1) / worker_count;
        int error = pthread_create(&worker->thread, NULL, multiply_rows, worker);
        if (error) {
            fprintf(stderr, "cannot start a thread: %s\n", strerror(error));
            return 1;
        }
    }
    for (size_t index = 0; index < worker_count; index++)
        pthread_join(workers[index].thread, NULL);

    printf("Multiplied two %d x %d matrices on %zu threads; the product's trace is %.0f\n", SIZE,
           SIZE, worker_count, trace(product));
    return 0;
}
