// Max, average and median pooling, forward.
#pragma once

#include "engine/tensor/planes.h"
#include "kernels_cl/tensor/blend.h"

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

/// The operators that `pool` runs.
template <class Op>
concept HasPoolShape = Pooling<Op> || Median<Op>;

/// What border.cl and window.cl need.
Defines border_defines(const PoolShape& shape);

/// `trace`, unless it is empty, is the size of `y` and gets what the backward pass needs.
Launch pool(Device& device, const PoolShape& shape, const Buffer& x, const Buffer& y,
            const Buffer& trace = {});

}  // namespace espalier
