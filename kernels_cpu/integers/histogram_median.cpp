#include "kernels_cpu/integers/histogram_median.h"

#include <numeric>

#include "engine/integers/bytes.h"
#include "kernels_cpu/device/arguments.h"

namespace espalier {
namespace {

/// How often each byte is in the window. It follows the median from where that last was.
class Histogram {
public:
    void change(int byte, int by) {
        counts_[byte] += by;
        below_ += byte < at_ ? by : 0;
    }

    int ranked(std::int64_t rank) {
        while (below_ > rank) below_ -= counts_[--at_];
        while (below_ + counts_[at_] <= rank) below_ += counts_[at_++];
        return at_;
    }

private:
    std::array<std::int32_t, ByteGrid::highest_byte + 1> counts_{};
    int at_ = 0;
    std::int32_t below_ = 0;
};

/// For each place from the first window's start to the last one's end: the input that stands there,
/// or a negative number for padding.
std::vector<std::int64_t> sources_along(WindowAxis axis, Border border) {
    axis.kernel = (axis.output - 1) * axis.stride + axis.span();
    axis.dilation = axis.output = 1;
    return window_sources({axis}, 0, border);
}

struct RowMedians {
    void operator()(std::int64_t row) const {
        const WindowAxis& down = planes.y;
        const WindowAxis& across = planes.x;
        const std::int8_t* plane =
            x + row / down.output * down.input * across.input * channels_a_word;
        const std::int64_t* own_rows = &rows[row % down.output * down.stride];
        std::array<Histogram, channels_a_word> histograms;
        const auto change = [&](std::int64_t place, int by) {
            const std::int64_t column = columns[place];
            for (std::int64_t tap = 0; tap < down.kernel; ++tap) {
                const std::int64_t source = own_rows[tap * down.dilation];
                const std::int8_t* word =
                    (source | column) < 0
                        ? padding.data()
                        : plane + (source * across.input + column) * channels_a_word;
                for (int r = 0; r < channels_a_word; ++r)
                    histograms[r].change(static_cast<std::uint8_t>(word[r]), by);
            }
        };
        // Outputs this far apart have their taps in the same places, but for the `fresh` ones.
        const std::int64_t apart = across.dilation / std::gcd(across.dilation, across.stride);
        const std::int64_t fresh = std::min(across.kernel, apart * across.stride / across.dilation);
        for (std::int64_t first = 0; first < std::min(apart, across.output); ++first) {
            histograms = {};
            for (std::int64_t i = first; i < across.output; i += apart) {
                for (std::int64_t tap = 0; i > first && tap < fresh; ++tap)
                    change((i - apart) * across.stride + tap * across.dilation, -1);
                for (std::int64_t tap = i > first ? across.kernel - fresh : 0; tap < across.kernel;
                     ++tap)
                    change(i * across.stride + tap * across.dilation, 1);
                std::int8_t* word = y + (row * across.output + i) * channels_a_word;
                for (int r = 0; r < channels_a_word; ++r)
                    word[r] =
                        static_cast<std::int8_t>(histograms[r].ranked((planes.taps() - 1) / 2));
            }
        }
    }

    Planes planes;
    std::vector<std::int64_t> rows, columns;
    std::array<std::int8_t, channels_a_word> padding;
    const std::int8_t* x;
    std::int8_t* y;
};

}  // namespace

Launch histogram_median(Cpu& cpu, const PoolShape& shape, int zero_point, const Buffer& x,
                        const Buffer& y) {
    const Planes& planes = shape.planes;
    RowMedians medians{planes,
                       sources_along(planes.y, shape.border),
                       sources_along(planes.x, shape.border),
                       {},
                       data_of<std::int8_t>(x),
                       data_of<std::int8_t>(y)};
    medians.padding.fill(static_cast<std::int8_t>(zero_point));
    return cpu.bind_pieces("int8_median", planes.count * planes.y.output,
                           channels_a_word * planes.y.kernel * planes.x.input, 0, {x, y},
                           [medians](std::int64_t first, std::int64_t end, float*) {
                               for (std::int64_t row = first; row < end; ++row) medians(row);
                           });
}

}  // namespace espalier
