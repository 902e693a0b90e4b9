#include "kernels_cpu/tensor/blend.h"

#include <algorithm>
#include <cmath>

namespace espalier {
namespace {

struct Blender {
    const Cpu* cpu;
    Lines lines;
    float fill;
    const float* x;
    float* y;
    /// The taps of all outputs in a row, and where each one's begin.
    std::vector<Tap> taps;
    std::vector<std::int32_t> starts{0};

    void blend_element(const Tap* tap, const Tap* end, const float* from, float* to) const {
        if (tap + 1 == end && tap->weight == 1) {
            *to = from[tap->source];
            return;
        }
        float sum = tap == end ? fill : tap->weight * from[tap->source];
        for (; tap + 1 < end; ++tap) sum += tap[1].weight * from[tap[1].source];
        *to = sum;
    }

    void blend_row(const Tap* tap, const Tap* end, const float* from, float* to) const {
        if (tap == end) return std::fill(to, to + lines.inner, fill);
        // A copy keeps every bit, which medians and words of bytes rely on.
        cpu->kernels().map(tap->weight == 1 ? Function::copy() : Function::scale(tap->weight),
                           from + tap->source * lines.inner, nullptr, nullptr, to, lines.inner);
        while (++tap < end)
            cpu->kernels().add_scaled(from + tap->source * lines.inner, tap->weight, to,
                                      lines.inner);
    }

    void operator()(std::int64_t first, std::int64_t end, float*) const {
        const std::int64_t outputs = std::ssize(starts) - 1;
        float* to = cpu->now(y);
        const float* from = cpu->now(x) + first / outputs * lines.length * lines.inner;
        for (std::int64_t row = first, i = first % outputs; row < end; ++row) {
            const Tap* own = taps.data() + starts[i];
            const Tap* next = taps.data() + starts[i + 1];
            if (lines.inner == 1) {
                blend_element(own, next, from, to + row);
            } else {
                blend_row(own, next, from, to + row * lines.inner);
            }
            if (++i < outputs) continue;
            i = 0;
            from += lines.length * lines.inner;
        }
    }
};

}  // namespace

Launch blend_lines(Cpu& cpu, const Blend& blend, const Buffer& x, const Buffer& y) {
    Blender blender{&cpu, blend.lines, blend.fill, data_of(x), data_of(y)};
    for (const std::vector<Tap>& taps : blend.taps) {
        blender.taps.insert(blender.taps.end(), taps.begin(), taps.end());
        blender.starts.push_back(static_cast<std::int32_t>(blender.taps.size()));
    }
    return cpu.bind_pieces("blend", blend.lines.outer * std::ssize(blend.taps),
                           blend.lines.inner + 4, 0, {x, y}, std::move(blender));
}

}  // namespace espalier
