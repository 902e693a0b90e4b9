#include "pipeline/report/figures.h"

#include <fmt/core.h>

namespace espalier {

std::string format_count(std::uint64_t count) {
    return count < 1000 ? std::to_string(count)
                        : fmt::format("{},{:03}", format_count(count / 1000), count % 1000);
}

std::string format_ms(double milliseconds) {
    return fmt::format("{:.3f}", milliseconds);
}

std::string format_percent(double fraction, int decimals) {
    return fmt::format("{:.{}f}%", fraction * 100, decimals);
}

}  // namespace espalier
