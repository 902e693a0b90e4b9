// A max, average or median pool as its kernels see it.
#pragma once

#include <optional>

#include "engine/tensor/blend.h"
#include "engine/tensor/planes.h"

namespace espalier {

enum class PoolKind { maximum, average, padded_average, picked_median, spread_median };

struct PoolShape {
    /// One plane for each image and channel.
    Planes planes;
    PoolKind kind = PoolKind::maximum;
    Border border = Border::zero;
    /// For a 3-D window: it copies out the rows that each row of outputs sees, in order, and the
    /// rest of this shape is the 2-D pool over those.
    std::optional<Blend> unfolding;
};

PoolShape pool_shape(const MaxPool& pool, const Shape& input);
PoolShape pool_shape(const AveragePool& pool, const Shape& input);
PoolShape pool_shape(const MedianPool& pool, const Shape& input);
PoolShape pool_shape(const GlobalMedianPool& pool, const Shape& input);

/// The operators that have one.
template <class Op>
concept HasPoolShape = Pooling<Op> || Median<Op>;

}  // namespace espalier
