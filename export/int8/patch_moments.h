// How the values that a filter multiplies vary together, over some data.
#pragma once

#include <span>

#include "base/random.h"
#include "graph/graph.h"

namespace espalier {

/// A patch is what one output position of a layer reads, in the order of a filter's weights. It is
/// cut into blocks of whole channels, and only values in one block are compared: that finds most of
/// what there is to gain, at a cost that grows with a filter's size and not with its square.
class PatchMoments {
public:
    struct Block {
        /// Its place in a filter.
        std::size_t first = 0;
        std::vector<double> sums;
        /// The lower triangle, row by row, of the sums of products.
        std::vector<double> products;
    };

    /// `layer` has weights of `weight_shape`.
    PatchMoments(const Node& layer, const Shape& weight_shape);

    /// Draws `places` patches from each of the first `samples` of `input`, or takes all if there
    /// are no more than that.
    void add(const Tensor& input, std::int64_t samples, std::int64_t places);

    /// Those that an output channel reads.
    std::span<const Block> blocks(std::int64_t filter) const;

    std::int64_t patches() const { return patches_; }
    double mean(const Block& block, std::size_t i) const;
    double covariance(const Block& block, std::size_t i, std::size_t j) const;

private:
    void add_patch(const std::vector<float>& patch);

    Operator op_;
    std::int64_t filters_a_group_;
    /// For each group of channels.
    std::vector<std::vector<Block>> blocks_;
    std::int64_t patches_ = 0;
    Random random_{1};
};

}  // namespace espalier
