// names SECONDS: spends them in each of several kinds of C++ and Rust function.
#include "workload.h"

#include <string>

#define ALWAYS_INLINE __attribute__((always_inline))

namespace shop
{
namespace
{
struct Till {
    ALWAYS_INLINE void ring(double seconds) const
    {
        burn(seconds);
    }
};
} // namespace

template <typename Item> struct Cart {
    FRAME std::string total(double seconds) const
    {
        Till().ring(seconds);
        auto discount = [&]() ALWAYS_INLINE { burn(seconds); };
        discount();
        return "";
    }
};
} // namespace shop

FRAME void rust_v0(double seconds) __asm__("_RNvNtCs1234_4shop4cart8checkout");
void rust_v0(double seconds)
{
    burn(seconds);
}

FRAME void rust_legacy(double seconds) __asm__("_ZN4shop4cart6refund17h0123456789abcdefE");
void rust_legacy(double seconds)
{
    burn(seconds);
}

int main(int argc, char **argv)
{
    require(argc == 2, "usage");
    double seconds = seconds_argument(argv, 1);
    shop::Cart<int>().total(seconds);
    rust_v0(seconds);
    rust_legacy(seconds);
    return 0;
}
