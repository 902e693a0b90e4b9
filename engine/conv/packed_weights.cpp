#include "engine/conv/packed_weights.h"

#include <algorithm>
#include <numeric>

#include "base/arithmetic.h"

namespace espalier {
namespace {

/// The filters of a block. The last block of a group may have fewer than `rows`.
template <class Weight>
struct Block {
    const Weight* filters;
    std::int64_t present;
    std::int64_t filter_size;

    Block(const ConvShape& shape, const std::vector<Weight>& weights, std::int64_t rows,
          std::int64_t group, std::int64_t first_output)
        : filters(&weights[(group * shape.outputs + first_output) * shape.filter_size()]),
          present(std::min(rows, shape.outputs - first_output)),
          filter_size(shape.filter_size()) {}

    /// Sets `live` for `count` positions from `begin` on. The loops have no branches, since zeros
    /// fall at random.
    void find_live(std::int64_t begin, std::int64_t count, std::uint8_t* live) const {
        std::fill_n(live, count, 0);
        for (std::int64_t r = 0; r < present; ++r) {
            const Weight* row = filters + r * filter_size + begin;
            for (std::int64_t i = 0; i < count; ++i) live[i] |= row[i] != 0 ? 1 : 0;
        }
    }
};

}  // namespace

template <class Weight>
std::int64_t count_entries(const ConvShape& shape, const std::vector<Weight>& weights,
                           std::int64_t rows) {
    std::int32_t entries = 0;
    if (rows == 1) {
        for (const Weight weight : weights) entries += weight != 0 ? 1 : 0;
        return entries;
    }
    std::vector<std::uint8_t> live(shape.filter_size());
    for (std::int64_t group = 0; group < shape.groups; ++group) {
        for (std::int64_t m = 0; m < shape.outputs; m += rows) {
            Block(shape, weights, rows, group, m).find_live(0, std::ssize(live), live.data());
            entries += std::accumulate(live.begin(), live.end(), std::int32_t{0});
        }
    }
    return entries;
}

template <class Weight>
WeightLists<Weight> list_entries(const ConvShape& shape, const std::vector<Weight>& weights,
                                 const WeightForm& form) {
    const std::int64_t chunk_size = form.chunk * shape.planes.taps();
    std::vector<std::int32_t> starts{0};
    std::vector<std::int32_t> positions;
    std::vector<Weight> values;
    if (!form.sparse)
        values.reserve(round_up(shape.outputs, form.rows) * shape.groups * shape.filter_size());
    std::vector<std::uint8_t> live(chunk_size, 1);
    std::vector<std::int32_t> kept(chunk_size + 1);
    const auto add_list = [&](const Block<Weight>& block, std::int64_t begin) {
        const std::int64_t count = std::min(chunk_size, block.filter_size - begin);
        if (form.sparse) block.find_live(begin, count, live.data());
        std::int64_t entries = 0;
        for (std::int32_t at = 0; at < count; entries += live[at++]) kept[entries] = at;
        const std::int64_t first = starts.back();
        starts.push_back(static_cast<std::int32_t>(first + round_up(entries, form.multiple)));
        values.resize(starts.back() * form.rows);
        for (std::int64_t r = 0; r < block.present; ++r) {
            const Weight* row = block.filters + r * block.filter_size + begin;
            for (std::int64_t i = 0; i < entries; ++i)
                values[(first + i) * form.rows + r] = row[kept[i]];
        }
        if (!form.sparse) return;
        positions.insert(positions.end(), kept.begin(), kept.begin() + entries);
        positions.resize(starts.back());
    };
    for (std::int64_t group = 0; group < shape.groups; ++group) {
        for (std::int64_t begin = 0; begin < shape.filter_size(); begin += chunk_size) {
            for (std::int64_t m = 0; m < shape.outputs; m += form.rows)
                add_list({shape, weights, form.rows, group, m}, begin);
        }
    }
    return {std::move(starts), std::move(positions), std::move(values)};
}

template std::int64_t count_entries(const ConvShape&, const std::vector<float>&, std::int64_t);
template std::int64_t count_entries(const ConvShape&, const std::vector<std::int32_t>&,
                                    std::int64_t);
template WeightLists<float> list_entries(const ConvShape&, const std::vector<float>&,
                                         const WeightForm&);
template WeightLists<std::int32_t> list_entries(const ConvShape&, const std::vector<std::int32_t>&,
                                                const WeightForm&);

}  // namespace espalier
