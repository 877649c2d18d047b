// templates SECONDS: spends them all over the standard library's templates, deeply inlined.
#include "workload.h"

#include <map>
#include <regex>
#include <string>

FRAME static size_t count_words(const std::string &text)
{
    std::regex word("[a-z]+[0-9]*");
    std::map<std::string, int> counts;
    for (std::sregex_iterator match(text.begin(), text.end(), word), end; match != end; ++match)
        counts[match->str()]++;
    return counts.size();
}

int main(int argc, char **argv)
{
    require(argc == 2, "usage");
    while (thread_cpu_s() < seconds_argument(argv, 1))
        require(count_words("warp1 and weft2 and warp1") == 3, "count_words");
    return 0;
}
