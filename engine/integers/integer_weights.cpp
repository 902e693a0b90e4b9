#include "engine/integers/integer_weights.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "base/arithmetic.h"
#include "engine/conv/bands.h"
#include "engine/conv/paired_rows.h"
#include "engine/conv/routine.h"

namespace espalier {
namespace {

using Four = std::array<int, channels_a_word>;

/// Takes from `left` as much as one word can hold.
std::int32_t take_word(Four& left, int pair_limit) {
    std::uint32_t word = 0;
    for (int i = 0, before = 0; i < channels_a_word; ++i) {
        const int low = std::max(-128, -pair_limit - std::min(before, 0));
        const int high = std::min(127, pair_limit - std::max(before, 0));
        const int taken = std::clamp(left[i], low, high);
        left[i] -= taken;
        word |= static_cast<std::uint32_t>(taken & 0xFF) << 8 * i;
        before = i % 2 == 0 ? taken : 0;
    }
    return static_cast<std::int32_t>(word);
}

/// For each channel of a 3x3 depthwise layer, a word for each row of taps; nothing if one cannot
/// hold its row. The kernel gathers a channel's three bytes in an order that depends on its place.
std::vector<std::int32_t> filter_words(const ConvShape& shape, const std::vector<float>& levels,
                                       int pair_limit) {
    const auto& [count, y, x] = shape.planes;
    if (shape.inputs != 1 || shape.outputs != 1 || shape.groups == 1 || y.kernel != 3 ||
        x.kernel != 3 || y.stride > 2 || x.stride != y.stride || y.dilation != 1 || x.dilation != 1)
        return {};
    std::vector<std::int32_t> words(3 * round_up(shape.groups, channels_a_word));
    for (std::int64_t row = 0; row < 3 * shape.groups; ++row) {
        const auto [a, b, c] =
            std::array{static_cast<int>(levels[3 * row]), static_cast<int>(levels[3 * row + 1]),
                       static_cast<int>(levels[3 * row + 2])};
        Four left = std::array<Four, 4>{
            {{a, b, c, 0}, {a, b, 0, c}, {c, 0, a, b}, {0, c, a, b}}}[row / 3 % 4];
        words[row] = take_word(left, pair_limit);
        if (left != Four{}) return {};
    }
    return words;
}

/// Groups are joined until they have whole words of inputs and of outputs. Each filter is then
/// zeros outside its own.
ConvShape in_words(ConvShape shape, std::int64_t joined) {
    shape.groups = divide_up(shape.groups, joined);
    shape.inputs = divide_up(shape.inputs * joined, channels_a_word);
    shape.outputs = round_up(shape.outputs * joined, channels_a_word);
    return shape;
}

std::int64_t groups_to_join(const ConvShape& shape) {
    const std::int64_t common = std::gcd(std::gcd(shape.inputs, shape.outputs), channels_a_word);
    const std::int64_t joined = std::min(shape.groups, channels_a_word / common);
    // A last few groups must not reach a word past the channels.
    return shape.groups % joined == 0 || shape.inputs * shape.outputs == 1 ? joined : shape.groups;
}

/// The words of each filter. Where some must be split, each word's taps come `parts` times over.
struct WordFilters {
    std::vector<std::int32_t> words;
    std::int64_t parts = 1;
};

WordFilters make_words(const ConvShape& shape, const ConvShape& wide,
                       const std::vector<float>& levels, int pair_limit, std::int64_t parts) {
    const std::int64_t taps = shape.planes.taps();
    const std::int64_t joined = groups_to_join(shape);
    WordFilters made{std::vector<std::int32_t>(wide.weights() * parts), parts};
    std::vector<std::int16_t> filter(wide.filter_size() * channels_a_word);
    for (std::int64_t m = 0; m < shape.groups * shape.outputs; ++m) {
        if (joined > 1) std::ranges::fill(filter, 0);
        const auto own = std::span(levels).subspan(m * shape.filter_size(), shape.filter_size());
        std::ranges::transform(own, &filter[m / shape.outputs % joined * shape.filter_size()],
                               [](float level) { return static_cast<std::int16_t>(level); });
        std::int32_t* to = &made.words[m * wide.filter_size() * parts];
        for (const std::int16_t* from = filter.data(); from < filter.data() + filter.size();
             from += channels_a_word * taps, to += parts * taps) {
            for (std::int64_t tap = 0; tap < taps; ++tap) {
                Four left{from[tap], from[taps + tap], from[2 * taps + tap], from[3 * taps + tap]};
                for (std::int64_t part = 0; (left[0] | left[1] | left[2] | left[3]) != 0; ++part) {
                    if (part == parts)
                        return make_words(shape, wide, levels, pair_limit, parts + 1);
                    to[part * taps + tap] = take_word(left, pair_limit);
                }
            }
        }
    }
    return made;
}

/// What one stored word costs beside the dense kernel's. With one instruction for a word's products
/// the loads set the pace, as in floats. With several, the arithmetic does.
double word_cost(ConvKernel kernel, const ByteProducts& products, const ConvShape& shape) {
    if (kernel == ConvKernel::dense) return 1;
    if (kernel == ConvKernel::sparse_block4) return 1.15;
    return (products.is_one_instruction ? 1.6 : 1.25) + 10 / real(shape.filter_size());
}

KernelChoice choose_for_words(const ByteProducts& products, const ConvShape& shape,
                              const std::vector<std::int32_t>& words, std::int64_t dense_rows) {
    KernelChoice best;
    double least = real(dense_rows * count_entries(shape, words, dense_rows));
    for (const ConvKernel kernel : {ConvKernel::sparse_block4, ConvKernel::sparse}) {
        const std::int64_t rows = block_rows(kernel);
        const double cost =
            real(rows * count_entries(shape, words, rows)) * word_cost(kernel, products, shape);
        if (cost >= least) continue;
        least = cost;
        best.kernel = kernel;
    }
    if (best.kernel != ConvKernel::dense) return best;
    const auto percent = [](double live) { return std::max(0.0, 100 - 100 * live); };
    best.dense_because = fmt::format(
        "in integers, sparse pays above {:.0f}% zeros in blocks of 1x4, of which it has {:.0f}%",
        percent(1 / word_cost(ConvKernel::sparse, products, shape)),
        percent(real(count_entries(shape, words, 1)) / real(shape.weights())));
    return best;
}

void list_words(Engine& engine, const ByteProducts& products, const ConvShape& wide,
                const WordFilters& filters, bool skip_zeros, IntegerWeights& packed) {
    const DeviceInfo& device = engine.info();
    ConvShape listed = wide;
    listed.planes.y.kernel *= filters.parts;
    const bool roomy = device.vector_registers >= 32;
    const std::int64_t dense_rows = roomy && wide.outputs > 4 ? 8 : 4;
    if (skip_zeros) packed.choice = choose_for_words(products, listed, filters.words, dense_rows);
    const ConvKernel kernel = packed.choice.kernel;
    WeightForm form{
        .rows = kernel == ConvKernel::dense ? dense_rows : 4,
        .sparse = skip_zeros || filters.parts > 1,
        .paired = kernel == ConvKernel::sparse && listed.planes.taps() <= most_paired_positions};
    // Products of several instructions need some registers of their own.
    const bool few = has_few_pixels(device, wide);
    if (form.paired) {
        form.rows = 2;
        packed.tile_vectors = few ? 4 : roomy ? 8 : 5;
        form.chunk = paired_chunk(device, wide, {2, packed.tile_vectors});
    } else {
        packed.tile_vectors = form.rows == 8                ? 3
                              : roomy                       ? (few ? 4 : 5)
                              : products.is_one_instruction ? 3
                                                            : 2;
        const double live = real(form.rows * count_entries(listed, filters.words, form.rows)) /
                            real(wide.weights());
        form.chunk = band_chunk(device, wide, {form.rows, packed.tile_vectors}, live);
        form.sparse = form.sparse && (filters.parts > 1 || live < 1);
    }
    WeightLists<std::int32_t> lists = form.paired ? list_pairs(listed, filters.words, form.chunk)
                                                  : list_entries(listed, filters.words, form);
    if (filters.parts > 1) {
        const auto taps = static_cast<std::int32_t>(wide.planes.taps());
        const auto all = static_cast<std::int32_t>(listed.planes.taps());
        const auto own = [=](std::int32_t position) {
            return position / all * taps + position % taps;
        };
        for (std::int32_t& both : lists.positions)
            both = form.paired ? own(both & 0xFFFF) | own(both >> 16) << 16 : own(both);
    }
    packed.lists = {form, engine.upload(lists.starts), engine.upload(lists.positions),
                    engine.upload(lists.values)};
}

}  // namespace

IntegerWeights pack_integers(Engine& engine, const ByteProducts& products, const ConvShape& shape,
                             const std::vector<float>& levels, const Rescaling& rescaling,
                             IntegerUse use) {
    const ConvShape wide = in_words(shape, groups_to_join(shape));
    IntegerWeights packed{wide.groups, wide.inputs, wide.outputs};
    if (const std::vector words = filter_words(shape, levels, products.pair_limit);
        !words.empty() && use.makes_bytes) {
        packed.groups = divide_up(shape.groups, channels_a_word);
        packed.lists.values = engine.upload(words);
    } else {
        list_words(engine, products, wide, make_words(shape, wide, levels, products.pair_limit, 1),
                   use.skip_zeros, packed);
    }

    // Sums wrap round on the way, and are right in the end.
    const std::int64_t zero = use.input_zero_point - (products.is_signed ? ByteGrid::centre : 0);
    std::vector<std::int32_t> biases(packed.groups * packed.outputs);
    for (std::int64_t m = 0; m < std::ssize(rescaling.biases); ++m) {
        std::int32_t sum = 0;
        for (const float level :
             std::span(levels).subspan(m * shape.filter_size(), shape.filter_size()))
            sum += static_cast<std::int32_t>(level);
        biases[m] =
            static_cast<std::int32_t>(static_cast<std::int64_t>(rescaling.biases[m]) - zero * sum);
    }
    const auto upload = [&](std::vector<float> values) {
        values.resize(biases.size());
        return engine.upload(values);
    };
    packed.biases = engine.upload(biases);
    packed.scales = upload(rescaling.scales);
    packed.offsets = upload(rescaling.offsets);
    return packed;
}

}  // namespace espalier
