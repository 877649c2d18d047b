/* Two threads pass a turn back and forth: as many scheduler events as a program can cause. */
#pragma once

#include <semaphore.h>

#include "scheduler.h"

/* Until the recorder has learnt their stacks, each event is a large copy, and a short delay on its
 * part would fill a ring. So the players pause once. */
#define LEARNING_S 0.1

enum {
    FIRST_ROUNDS = 100
};

struct player {
    sem_t turn;
    struct player *partner;
    int rounds;
    int tid;
    double cpu_s;
    long block_count;
};

FRAME static void *play(void *argument)
{
    struct player *player = argument;
    for (int round = 0; round < player->rounds; round++) {
        if (round == FIRST_ROUNDS)
            sleep_s(LEARNING_S);
        sem_wait(&player->turn);
        sem_post(&player->partner->turn);
    }
    player->tid = gettid();
    player->cpu_s = thread_cpu_s();
    player->block_count = thread_block_count();
    return NULL;
}

static inline void ping_pong(struct player players[2], int rounds)
{
    for (int side = 0; side < 2; side++) {
        players[side] = (struct player){.partner = &players[1 - side], .rounds = rounds};
        sem_init(&players[side].turn, 0, side);
    }
    pthread_t first = start_thread(play, &players[0]);
    pthread_t second = start_thread(play, &players[1]);
    pthread_join(first, NULL);
    pthread_join(second, NULL);
}
