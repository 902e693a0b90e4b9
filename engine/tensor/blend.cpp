#include "engine/tensor/blend.h"

namespace espalier {

bool changes_nothing(const AxisTaps& taps, std::int64_t inputs) {
    for (std::int64_t i = 0; i < std::ssize(taps); ++i) {
        if (taps[i] != std::vector<Tap>{{i, 1}}) return false;
    }
    return std::ssize(taps) == inputs;
}

Blend transposed(const Blend& blend) {
    Blend result{blend.lines, AxisTaps(blend.lines.length)};
    result.lines.length = std::ssize(blend.taps);
    for (std::int64_t output = 0; output < result.lines.length; ++output) {
        for (const Tap& tap : blend.taps[output])
            result.taps[tap.source].push_back({output, tap.weight});
    }
    return result;
}

}  // namespace espalier
