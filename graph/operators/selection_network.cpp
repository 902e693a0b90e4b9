#include "graph/operators/selection_network.h"

#include <algorithm>

namespace espalier {
namespace {

/// Sorts the rows of a 3x3 grid, moves the largest minimum, the middle median and the smallest
/// maximum to wires 6, 4 and 2, and sorts those: 19 exchanges, the fewest possible.
std::vector<Exchange> median_of_nine() {
    std::vector<Exchange> network;
    const auto sort_three = [&](int a, int b, int c) {
        for (const Exchange exchange : {Exchange{a, b}, Exchange{b, c}, Exchange{a, b}})
            network.push_back(exchange);
    };
    for (const int row : {0, 3, 6}) sort_three(row, row + 1, row + 2);
    for (const Exchange exchange : {Exchange{0, 3}, Exchange{3, 6}, Exchange{5, 8}, Exchange{2, 5}})
        network.push_back(exchange);
    sort_three(1, 4, 7);
    sort_three(2, 4, 6);
    return network;
}

/// Batcher's odd-even merge sort.
std::vector<Exchange> sorting_network(int count) {
    std::vector<Exchange> network;
    for (int run = 1; run < count; run *= 2) {
        for (int gap = run; gap >= 1; gap /= 2) {
            for (int start = gap % run; start + gap < count; start += 2 * gap) {
                for (int low = start; low < start + gap && low + gap < count; ++low) {
                    if (low / (2 * run) == (low + gap) / (2 * run))
                        network.push_back({low, low + gap});
                }
            }
        }
    }
    return network;
}

}  // namespace

std::vector<Exchange> median_network(int count) {
    if (count == 9) return median_of_nine();
    const std::vector<Exchange> sorter = sorting_network(count);
    std::vector<bool> needed(count);
    needed[(count - 1) / 2] = true;
    std::vector<Exchange> network;
    for (auto exchange = sorter.rbegin(); exchange != sorter.rend(); ++exchange) {
        if (!needed[exchange->low] && !needed[exchange->high]) continue;
        needed[exchange->low] = needed[exchange->high] = true;
        network.push_back(*exchange);
    }
    std::ranges::reverse(network);
    return network;
}

}  // namespace espalier
