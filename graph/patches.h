// What a layer with weights reads for one position of its output: a *patch*.
#pragma once

#include "graph/graph.h"

namespace espalier {

/// Of an operator that has weights.
std::int64_t groups_of(const Operator& op);

class Patches {
public:
    /// `input` includes the batch axis.
    Patches(const Operator& op, const Shape& input);

    /// In one sample's output.
    std::int64_t positions() const { return positions_; }

    /// Fills `patch` with the taps of each channel in turn: for each group, the values in the order
    /// of a filter's weights. `input` has the shape that this was made for.
    void read(const Tensor& input, std::int64_t sample, std::int64_t position,
              std::vector<float>& patch) const;

private:
    std::vector<WindowAxis> axes_;
    bool transposed_;
    std::int64_t positions_ = 1;
};

}  // namespace espalier
