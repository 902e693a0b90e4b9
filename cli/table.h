// Text in columns, and the numbers that go in them.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace espalier {

using TableRow = std::vector<std::string>;

/// `alignment` has an 'l' or an 'r' for each column. A row may be short.
std::string format_table(const std::vector<TableRow>& rows, std::string_view alignment,
                         std::string_view indent = {});

/// "5,532,544".
std::string format_count(std::uint64_t count);

/// "1.250".
std::string format_ms(double milliseconds);

/// "80.2%" from 0.802.
std::string format_percent(double fraction, int decimals = 1);

}  // namespace espalier
