#pragma once

#include <mutex>

/* Compilers describe it only in the unit that defines its destructor. */
struct Service {
    virtual ~Service();
    std::mutex mutex;
};
