// Which routine runs a convolution on a device, and what it takes where a schedule leaves that
// open.
#pragma once

#include <functional>

#include "engine/conv/packed_weights.h"
#include "engine/conv/schedule.h"

namespace espalier {

/// `bands` and `wide` serve any layer, in the vector shape and the wide one, from packed weights.
/// `winograd` is the native engine's, for dense layers: see winograd.h. The other two are for dense
/// layers that use each input, or each weight, too few times to gain from a tile. They take the
/// weights in ONNX's order, and only the wide shape's `depthwise` takes anything from a schedule.
enum class Routine { bands, wide, winograd, depthwise, dot_products };

Routine routine_for(const DeviceInfo& device, const ConvShape& shape,
                    ConvKernel kernel = ConvKernel::dense);

constexpr bool takes_packed_weights(Routine routine) {
    return routine == Routine::bands || routine == Routine::wide;
}

/// Whether each channel has a filter of its own, and the depthwise routines can hold it.
bool runs_depthwise(const ConvShape& shape);

/// Whether it is a linear layer on one sample.
bool runs_as_dot_products(const ConvShape& shape);

/// With so few, a narrow tile leaves room in the cache for longer lists.
bool has_few_pixels(const DeviceInfo& device, const ConvShape& shape);

Tile tile_for(const DeviceInfo& device, const ConvShape& shape, const ConvSchedule& schedule = {});

/// For weights of which the share `live()` is stored. The form serves any size of input that has
/// the same tile.
WeightForm weight_form(const DeviceInfo& device, const ConvShape& shape,
                       const ConvSchedule& schedule, const std::function<double()>& live);

}  // namespace espalier
