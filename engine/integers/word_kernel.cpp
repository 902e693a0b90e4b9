#include "engine/integers/word_kernel.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/arithmetic.h"
#include "engine/conv/bands.h"
#include "engine/conv/paired_rows.h"
#include "engine/conv/routine.h"
#include "engine/conv/wide_schedule.h"

namespace espalier {
namespace {

/// A quartet's fifteen lists each end in a branch that is hard to predict. They beat a pair's two
/// where this share of the words is kept, and a filter has this many.
constexpr double least_quartet_share = 0.36, least_quartet_words = 56;

/// On one pixel, lists fill one lane. They still win where they spare this much of the fetching.
constexpr double most_pixel_share = 0.3;

class WordChooser {
public:
    WordChooser(const DeviceInfo& device, const ByteProducts& products, const ConvShape& shape,
                const WordFilters& filters)
        : device_(device),
          products_(products),
          shape_(shape),
          filters_(filters),
          roomy_(device.vector_registers >= 32),
          few_(has_few_pixels(device, shape)) {}

    WordKernel choose(bool skip_zeros) const {
        const double live = skip_zeros ? share_kept(1) : 1;
        if (shape_.planes.output_pixels() == 1 && live > most_pixel_share) return for_one_pixel();
        const std::int64_t dense_rows = roomy_ && shape_.outputs > 4 ? 8 : 4;
        const bool split = filters_.parts > 1;
        if (!skip_zeros)
            return in_blocks({}, dense_rows, split, split ? share_kept(dense_rows) : 1);
        const bool quartets = products_.takes_quartets && live >= least_quartet_share &&
                              live * real(shape_.filter_size()) >= least_quartet_words;
        // With one instruction for a word's products the loads set the pace, as in floats. With
        // several, the arithmetic does.
        const double lone_cost = (quartets                       ? (few_ ? 1.75 : 1.55)
                                  : products_.is_one_instruction ? 1.6
                                                                 : 1.25) +
                                 10 / real(shape_.filter_size());
        const double fours = share_kept(4);
        const double tiles = dense_rows > 4 ? share_kept(dense_rows) : fours;
        const double dense = dense_rows > 4 ? tiles : real(filters_.parts);
        const double blocks = (dense_rows > 4 ? 1.15 : 1.05) * fours;
        if (live * lone_cost < std::min(dense, blocks) &&
            filters_.listed(shape_).planes.taps() <= most_paired_positions)
            return quartets ? in_quartets() : in_pairs();
        if (blocks < dense && fours < 1)
            return in_blocks({ConvKernel::sparse_block4}, 4, true, fours);
        const auto zeros = [](double kept) { return std::max(0.0, 100 - 100 * kept); };
        return in_blocks(
            {ConvKernel::dense,
             fmt::format("in integers, sparse pays above {:.0f}% zeros in blocks of 1x4, of which "
                         "it has {:.0f}%",
                         zeros(1 / lone_cost), zeros(live))},
            dense_rows, split || dense < 1, tiles);
    }

private:
    /// It goes over every word. Above 1 if many are split.
    double share_kept(std::int64_t rows) const {
        return real(rows * count_entries(filters_.listed(shape_), filters_.words, rows)) /
               real(shape_.weights());
    }

    std::int64_t even_chunk(std::int64_t most) const {
        return divide_up(shape_.inputs, divide_up(shape_.inputs, std::max<std::int64_t>(most, 1)));
    }

    /// The lanes are then output channels.
    WordKernel for_one_pixel() const {
        return {{ConvKernel::dense, "on one pixel, sparse pays above 70% zeros in blocks of 1x4"},
                {.rows = 2 * device_.lanes(),
                 .chunk = even_chunk(256 / shape_.planes.taps()),
                 .sparse = filters_.parts > 1,
                 .along_outputs = true}};
    }

    WordKernel in_pairs() const {
        const Tile tile{2, few_ ? 4 : roomy_ ? 8 : 5};
        return {{ConvKernel::sparse},
                {.rows = 2, .chunk = paired_chunk(device_, shape_, tile), .paired = true},
                tile.vectors};
    }

    WordKernel in_quartets() const {
        const Tile tile{4, few_ ? 4 : 6};
        return {{ConvKernel::sparse},
                {.rows = 4,
                 .chunk = even_chunk(paired_chunk(device_, shape_, tile) * 7 / 4),
                 .in_quartets = true},
                tile.vectors};
    }

    /// Products of several instructions need some registers of their own.
    WordKernel in_blocks(KernelChoice choice, std::int64_t rows, bool sparse, double kept) const {
        const Tile tile{rows, rows == 8                      ? 3
                              : roomy_                       ? (few_ ? 4 : 5)
                              : products_.is_one_instruction ? 3
                                                             : 2};
        return {std::move(choice),
                {rows, band_chunk(device_, shape_, tile, sparse ? kept : 1), sparse},
                tile.vectors};
    }

    const DeviceInfo& device_;
    ByteProducts products_;
    const ConvShape& shape_;
    const WordFilters& filters_;
    bool roomy_, few_;
};

KernelChoice choose_for_tiles(DeviceInfo device, const ConvShape& shape,
                              const WordFilters& filters) {
    device.shape = KernelShape::wide;  // A DSP's integers have it too.
    StoredWeights stored{{ConvKernel::dense, shape.weights() * filters.parts}};
    for (const std::int64_t rows : {1, 4})
        stored[sparse_kernel(rows)] =
            rows * count_entries(filters.listed(shape), filters.words, rows);
    KernelChoice choice = choose_kernel(device, shape, stored);
    if (choice.kernel == ConvKernel::dense)
        choice.dense_because = "in integers a zero is a block of 1x4, and " + choice.dense_because;
    return choice;
}

}  // namespace

WordKernel choose_word_kernel(const DeviceInfo& device, const ByteProducts& products,
                              const ConvShape& shape, const WordFilters& filters, bool skip_zeros,
                              const std::optional<ConvSchedule>& schedule) {
    if (is_native(device)) return WordChooser(device, products, shape, filters).choose(skip_zeros);
    const KernelChoice choice = schedule     ? KernelChoice{schedule->kernel}
                                : skip_zeros ? choose_for_tiles(device, shape, filters)
                                             : KernelChoice{};
    const Tile tile =
        plan_tiles(device, shape, schedule.value_or(ConvSchedule{choice.kernel})).tile;
    return {choice,
            {tile.rows, shape.inputs, choice.kernel != ConvKernel::dense || filters.parts > 1}};
}

std::string integer_kernel_name(ConvKernel kernel) {
    return kernel == ConvKernel::dense    ? "int8_dense"
           : kernel == ConvKernel::sparse ? "int8_sparse_1x4"
                                          : "int8_sparse_4x4";
}

int size_class(const DeviceInfo& device, const ConvShape& shape) {
    if (!is_native(device)) return static_cast<int>(plan_tiles(device, shape, {}).tile.rows);
    return shape.planes.output_pixels() == 1 ? 0 : has_few_pixels(device, shape) ? 1 : 2;
}

}  // namespace espalier
