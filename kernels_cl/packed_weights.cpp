#include "kernels_cl/packed_weights.h"

#include <algorithm>

#include "base/arithmetic.h"

namespace espalier {
namespace {

/// The filters of a block. The last block of a group may have fewer than `rows`.
struct Block {
    const float* filters;
    std::int64_t present;
    std::int64_t filter_size;

    Block(const ConvShape& shape, const std::vector<float>& weights, std::int64_t rows,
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

std::int64_t count_entries(const ConvShape& shape, const std::vector<float>& weights,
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

PackedWeights pack_weights(Device& device, const ConvShape& shape,
                           const std::vector<float>& weights, PackedWeights form) {
    const std::int64_t chunk_size = form.chunk * shape.planes.taps();
    const std::int64_t entries =
        form.sparse ? count_entries(shape, weights, form.rows)
                    : shape.groups * divide_up(shape.outputs, form.rows) * shape.filter_size();
    std::vector<cl_int> starts{0};
    std::vector<cl_int> positions;
    std::vector<float> values(entries * form.rows);
    cl_int entry = 0;
    const auto add_list = [&](const Block& block, std::int64_t begin) {
        for (std::int64_t at = begin; at < std::min(begin + chunk_size, block.filter_size); ++at) {
            if (form.sparse && !block.is_live(at)) continue;
            if (form.sparse) positions.push_back(static_cast<cl_int>(at - begin));
            for (std::int64_t r = 0; r < block.present; ++r)
                values[entry * form.rows + r] = block.filters[r * block.filter_size + at];
            ++entry;
        }
        starts.push_back(entry);
    };
    for (std::int64_t group = 0; group < shape.groups; ++group) {
        for (std::int64_t begin = 0; begin < shape.filter_size(); begin += chunk_size) {
            for (std::int64_t m = 0; m < shape.outputs; m += form.rows)
                add_list({shape, weights, form.rows, group, m}, begin);
        }
    }
    form.starts = device.upload(starts);
    form.positions = device.upload(positions);
    form.values = device.upload(values);
    return form;
}

}  // namespace espalier
