// A few sums that stand for a large tensor, so that a pack need not hold the tensor.
#pragma once

#include <optional>

#include "graph/tensor/tensor.h"

namespace espalier {

/// Value i goes into sum i % sums.size(), with a seeded sign. So one wrong value moves a sum by all
/// of its error, while the rounding of the others mostly cancels. The number of sums is a prime in
/// the thousands, so neighbours in a row or a column go into different ones.
struct Digest {
    std::vector<float> sums;
    /// The largest magnitude among the values.
    float largest = 0;
    /// The places of the values that are in no sum, in rising order.
    Shape left_out;

    bool operator==(const Digest&) const = default;
};

/// Nothing if it would save little, or if a value is not finite. Among `indices`, the near ties
/// that -1 marks are left out.
std::optional<Digest> digest_of(const Tensor& tensor, bool indices);

/// As `relative_error`, by the sum that is furthest out.
double digest_error(const Tensor& actual, const Digest& expected);

}  // namespace espalier
