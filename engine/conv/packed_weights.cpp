#include "engine/conv/packed_weights.h"

#include <algorithm>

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

    bool is_live(std::int64_t position) const {
        bool live = false;
        for (std::int64_t r = 0; r < present; ++r) live |= filters[r * filter_size + position] != 0;
        return live;
    }
};

}  // namespace

template <class Weight>
std::int64_t count_entries(const ConvShape& shape, const std::vector<Weight>& weights,
                           std::int64_t rows) {
    std::int64_t entries = 0;
    for (std::int64_t group = 0; group < shape.groups; ++group) {
        for (std::int64_t m = 0; m < shape.outputs; m += rows) {
            const Block block(shape, weights, rows, group, m);
            for (std::int64_t position = 0; position < block.filter_size; ++position)
                entries += block.is_live(position) ? 1 : 0;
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
    const auto add_list = [&](const Block<Weight>& block, std::int64_t begin) {
        std::int64_t entries = 0;
        for (std::int64_t at = begin; at < std::min(begin + chunk_size, block.filter_size); ++at) {
            if (form.sparse && !block.is_live(at)) continue;
            if (form.sparse) positions.push_back(static_cast<std::int32_t>(at - begin));
            for (std::int64_t r = 0; r < form.rows; ++r)
                values.push_back(r < block.present ? block.filters[r * block.filter_size + at] : 0);
            ++entries;
        }
        starts.push_back(
            static_cast<std::int32_t>(starts.back() + round_up(entries, form.multiple)));
        values.resize(starts.back() * form.rows);
        if (form.sparse) positions.resize(starts.back());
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
