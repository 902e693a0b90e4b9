// All that least squares needs to know of a layer's patches, and of the sums that it should make
// of them. The size of that does not depend on their number.
#pragma once

#include <span>

#include "trainer/ranks/ranks.h"
#include "trainer/refit/stack.h"

namespace espalier {

/// Means of products, taken about the means below.
struct Covariance {
    std::int64_t patches = 0;
    /// Filter size by filter size, and filters by filter size.
    Stack inputs;
    Stack cross;
    /// For each filter, of its sums with themselves.
    std::vector<double> variances;
    /// Zeros, unless the sums were centred.
    std::vector<double> input_means;
    std::vector<double> output_means;
};

class CovarianceSums {
public:
    /// `filters` are those of one group. Each of the `ranks` is given every patch, and makes a
    /// share of the products. Were each to sum its own patches, the order of the sums would change
    /// with their number, and a last bit can change which weights the solver prunes.
    CovarianceSums(Device& device, std::int64_t groups, std::int64_t filters,
                   std::int64_t filter_size, bool centred, Ranks& ranks = alone);

    /// Each has the values of one group after another.
    void add(std::span<const float> patch, std::span<const float> sums);

    /// After at least one patch.
    Covariance finish();

private:
    /// The patches or the sums: a chunk of them on its way to the device, and their totals.
    struct Side {
        Panels panels;
        std::vector<float> chunk;
        /// The first chunk's mean. It is taken off before the products, which keeps them exact in
        /// floats where a mean is large beside its spread.
        std::vector<float> offsets;
        std::vector<double> totals;
        std::vector<double> squares;
    };

    Side make_side(std::int64_t groups, std::int64_t rows, std::int64_t columns);
    void send(Side& side);
    void multiply_chunk();
    Stack whole(const Panels& product, std::int64_t rows) const;

    Device& device_;
    Ranks& ranks_;
    ProductShare share_{ranks_.rank, ranks_.count};
    bool centred_;
    Side x_;
    Side y_;
    Panels inputs_;
    Panels cross_;
    std::int64_t waiting_ = 0;
    std::int64_t sent_ = 0;
};

}  // namespace espalier
