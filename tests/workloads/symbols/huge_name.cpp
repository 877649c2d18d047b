// huge_name SECONDS: spends them in a function whose name, spelled out, has ten gigabytes.
// Build it with -g0, or the compiler spells it out.
#include "workload.h"

template <typename First, typename Second> struct Pair;

template <int depth> struct Nest {
    using Inner = typename Nest<depth - 1>::Type;
    using Type = Pair<Inner, Inner>;
};

template <> struct Nest<0> {
    using Type = int;
};

template <typename Type> FRAME void hot(double seconds)
{
    burn(seconds);
}

int main(int argc, char **argv)
{
    require(argc == 2, "usage");
    hot<Nest<30>::Type>(seconds_argument(argv, 1));
    return 0;
}
