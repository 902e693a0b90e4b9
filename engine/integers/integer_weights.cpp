#include "engine/integers/integer_weights.h"

#include <algorithm>
#include <numeric>

#include "base/arithmetic.h"
#include "engine/conv/paired_rows.h"
#include "engine/conv/quartets.h"
#include "engine/conv/tap_lists.h"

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

PackedWeights list_words(Engine& engine, const ConvShape& wide, const WordFilters& filters,
                         const WeightForm& form) {
    const ConvShape listed = filters.listed(wide);
    WeightLists<std::int32_t> lists = form.in_quartets
                                          ? list_quartets(listed, filters.words, form.chunk)
                                      : form.paired ? list_pairs(listed, filters.words, form.chunk)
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
    if (form.sparse && !is_native(engine.info()))
        lists = split_by_taps(lists, form.rows, wide.planes.taps());
    return {form, engine.upload(lists.starts), engine.upload(lists.positions),
            engine.upload(lists.values)};
}

}  // namespace

IntegerWeights pack_integers(Engine& engine, const ByteProducts& products, const ConvShape& shape,
                             const std::vector<float>& levels, const Rescaling& rescaling,
                             IntegerUse use) {
    const ConvShape wide = in_words(shape, groups_to_join(shape));
    IntegerWeights packed{wide.groups, wide.inputs, wide.outputs};
    if (const std::vector words = filter_words(shape, levels, products.pair_limit);
        !words.empty() && use.makes_bytes && products.takes_filters) {
        packed.groups = divide_up(shape.groups, channels_a_word);
        packed.lists.values = engine.upload(words);
    } else {
        const WordFilters filters = make_words(shape, wide, levels, products.pair_limit, 1);
        const WordKernel kernel = choose_word_kernel(engine.info(), products, wide, filters,
                                                     use.skip_zeros, use.schedule);
        packed.choice = kernel.choice;
        packed.tile_vectors = kernel.tile_vectors;
        packed.lists = list_words(engine, wide, filters, kernel.form);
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
