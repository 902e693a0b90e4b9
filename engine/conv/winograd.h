// Winograd's method for a dense 3x3 convolution at stride 1 (Lavin and Gray, 2016).
//
// A tile of side x side outputs comes from (side + 2)^2 products for each pair of channels, and not
// 9 side^2. The weights and each tile of the input are first transformed to that many points. So a
// NaN or an infinity in the input spoils whole tiles.
#pragma once

#include "engine/conv/conv_shape.h"
#include "engine/device/device_info.h"

namespace espalier {

/// As a profile shows it.
inline constexpr std::string_view winograd_kernel_name = "dense_winograd";

/// 2 or 4; or 0 where the method does not serve, or would gain nothing. It never depends on the
/// number of threads, since it changes the rounding.
std::int64_t winograd_side(const DeviceInfo& device, const ConvShape& shape);

/// An estimate of its time, over that of the dense kernel in bands. It is 1 with no side.
double winograd_share(const DeviceInfo& device, const ConvShape& shape);

/// In each phase of the dilation.
std::int64_t tiles_along(const WindowAxis& axis, std::int64_t side);

/// By group, panel of two vectors of outputs, point, input, and output in the panel. Inputs are
/// filled up to whole vectors with zeros, and outputs to whole panels. `weights` is in ONNX's
/// order.
struct WinogradPanels {
    WinogradPanels(const DeviceInfo& device, const ConvShape& layer);

    /// One panel's floats, in memory that the next call uses again.
    const std::vector<float>& make(std::int64_t panel, const std::vector<float>& weights);

    const ConvShape& shape;
    std::int64_t side, width, count;
    std::vector<float> floats;
};

}  // namespace espalier
