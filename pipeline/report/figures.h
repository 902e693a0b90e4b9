// Numbers as people read them, on a terminal and in a report.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace espalier {

using TableRow = std::vector<std::string>;

/// "5,532,544".
std::string format_count(std::uint64_t count);

/// "1.250".
std::string format_ms(double milliseconds);

/// "80.2%" from 0.802.
std::string format_percent(double fraction, int decimals = 1);

}  // namespace espalier
