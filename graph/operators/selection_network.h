// Fixed sequences of min and max that find a median, for the kernels and for export.
#pragma once

#include <vector>

namespace espalier {

/// Leaves the smaller of two wires on `low` and the larger on `high`.
struct Exchange {
    int low;
    int high;
};

/// Exchanges after which wire (count - 1) / 2 holds the median of the `count` wires. Exported files
/// spell these out and import recognises them, so the sequence for a count must never change.
std::vector<Exchange> median_network(int count);

}  // namespace espalier
