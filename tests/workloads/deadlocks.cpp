/* Two threads each hold one account and wait for the other. It prints a line once they have been
 * stuck for a while. */
#include <mutex>

#include "blocking.h"

struct Account {
    long balance = 0;
    std::mutex guard;
};

FRAME static void transfer(Account &from, Account &to, void (*between)())
{
    std::lock_guard<std::mutex> first(from.guard);
    between();
    std::lock_guard<std::mutex> second(to.guard);
    to.balance += from.balance;
}

static Account *savings;
static Account *wages;

int main()
{
    savings = new Account;
    wages = new Account;
    transfer(*savings, *wages, [] {
        start_blocked([](void *) { transfer(*wages, *savings, [] {}); }, nullptr);
        announce_stuck();
    });
}
