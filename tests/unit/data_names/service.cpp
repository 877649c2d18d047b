#include "classes.h"

Service::~Service() = default;

inline Service &instance()
{
    static Service service;
    return service;
}

Service &shared_service()
{
    return instance();
}
