// One sample of a detector's output, as a row of values for each anchor.
#pragma once

#include <algorithm>
#include <span>

#include "data/layout.h"
#include "graph/tensor/tensor.h"

namespace espalier {

class AnchorTable {
public:
    /// With `anchors_last`, every axis after the second counts anchors. `output` must outlive it.
    AnchorTable(const Tensor& output, bool anchors_last, std::int64_t sample = 0)
        : values_(output.values),
          anchors_last_(anchors_last),
          anchors_(anchors_last ? plane_size(output.shape) : output.shape[1]),
          columns_(anchors_last ? output.shape[1] : plane_size(output.shape)),
          first_(sample * anchors_ * columns_) {}

    std::int64_t anchors() const { return anchors_; }
    std::int64_t columns() const { return columns_; }

    /// In the whole output.
    std::int64_t index(std::int64_t anchor, std::int64_t column) const {
        return first_ + (anchors_last_ ? column * anchors_ + anchor : anchor * columns_ + column);
    }

    double operator()(std::int64_t anchor, std::int64_t column) const {
        return values_[index(anchor, column)];
    }

private:
    std::span<const float> values_;
    bool anchors_last_;
    std::int64_t anchors_;
    std::int64_t columns_;
    std::int64_t first_;
};

struct PictureSize {
    std::int64_t width = 0;
    std::int64_t height = 0;

    /// Of an input that has a batch axis, channels and two more.
    static PictureSize of(const Shape& input) {
        const Shape sample = layout_of(input).sample;
        return {sample[2], sample[1]};
    }

    std::int64_t columns_at(std::int64_t stride) const { return (width + stride - 1) / stride; }
    std::int64_t cells_at(std::int64_t stride) const {
        return columns_at(stride) * ((height + stride - 1) / stride);
    }

    /// The strides, each twice the last, of two or more grids that have just so many `cells` in
    /// all. Empty if there are none.
    Shape strides_for(std::int64_t cells) const {
        // So few could add up by chance.
        constexpr std::int64_t fewest = 20;
        if (cells < fewest) return {};
        const std::int64_t coarsest = std::min<std::int64_t>(128, std::max(width, height));
        for (const std::int64_t finest : {8, 4, 16}) {
            Shape strides;
            std::int64_t left = cells;
            for (std::int64_t stride = finest; stride <= coarsest && left > 0; stride *= 2) {
                strides.push_back(stride);
                left -= cells_at(stride);
            }
            if (left == 0 && strides.size() > 1) return strides;
        }
        return {};
    }
};

}  // namespace espalier
