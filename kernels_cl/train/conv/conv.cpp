#include "kernels_cl/train/conv/conv.h"

#include <algorithm>

#include "engine/unfolding.h"
#include "engine/weighted.h"
#include "kernels_cl/conv/columns.h"
#include "kernels_cl/conv/direct_conv.h"
#include "kernels_cl/train/conv/conv_weights.h"
#include "kernels_cl/train/conv/gemm.h"
#include "kernels_cl/train/conv/phases.h"

namespace espalier {
namespace {

bool uses_library(const ConvShape& shape, Pass pass, const ConvOptions& options) {
    const std::vector<ConvMethod> methods = methods_for(shape, pass);
    ConvMethod method = methods[0];
    if (options.tuning != nullptr) {
        const auto tuned = options.tuning->methods.find(work_name(shape, pass));
        if (tuned != options.tuning->methods.end() &&
            std::ranges::count(methods, tuned->second) > 0)
            method = tuned->second;
    }
    return method == ConvMethod::library;
}

bool may_skip_zeros(const Device& device, const ConvShape& shape, const ConvOptions& options) {
    return !device.wide() && !options.live.empty() && !runs_depthwise(shape);
}

/// Whether a weight gradient is faster from lists even with no zeros. A panel copies the input once
/// for each tap, which only many outputs repay; lists must be repaid by many pixels.
bool gains_from_bands(const Device& device, const ConvShape& shape) {
    return shape.planes.taps() > 1 && shape.outputs > 2 && shape.outputs < 256 &&
           shape.planes.output_pixels() >= 64 * device.lanes();
}

/// Lists that skip too little to pay count as dense.
Launch named_for(const Listing& listing, Launch launch) {
    if (listing.cost >= 1) launch.name = "dense";
    return launch;
}

Matrices column_matrices(Device& device, const ConvShape& shape, const Buffer& input) {
    return {room_for_columns(device, shape, input), shape.filter_size(),
            shape.planes.output_pixels()};
}

/// At stride 1, dx is a convolution of dy with the mirrored filters, inputs and outputs swapped.
Launch mirrored_conv(Device& device, const ConvShape& shape, const Buffer& dy,
                     const Buffer& weights, const Buffer& dx) {
    const auto reversed = [](WindowAxis axis) {
        std::swap(axis.input, axis.output);
        axis.pad_begin = axis.span() - 1 - axis.pad_begin;
        axis.pad_end = axis.span() - 1 - axis.pad_end;
        return axis;
    };
    const Planes planes{shape.planes.count, reversed(shape.planes.y), reversed(shape.planes.x)};
    return conv_dense(device, {planes, shape.groups, shape.outputs, shape.inputs}, dy, weights,
                      {planes.taps(), shape.filter_size(), true}, {}, dx);
}

Launch conv_by_phases(Device& device, const ConvShape& shape, const Phases& phases, Listing listing,
                      const Buffer& dy, const Buffer& weights, const Buffer& dx) {
    const ConvShape& turned = phases.conv.shape;
    if (phases.numbers.size() == 1)
        return listed_conv(device, phases.conv, listing.rows, dy, weights, {}, dx);
    const Buffer outputs = device.workspace(
        element_count({turned.groups, turned.outputs, turned.planes.output_pixels()}));
    const Launch products =
        listed_conv(device, phases.conv, listing.rows, dy, weights, {}, outputs);
    return named_for(
        listing,
        in_sequence(products.name, {products, interleave(device, shape, phases, outputs, dx)}));
}

}  // namespace

std::vector<ConvMethod> methods_for(const ConvShape& shape, Pass pass) {
    if (runs_depthwise(shape)) return {ConvMethod::fused};
    if (pass == Pass::input_gradient && !has_compact_phases(shape.planes))
        return {ConvMethod::library};
    return {ConvMethod::fused, ConvMethod::library};
}

Launch conv_forward(Device& device, const ConvShape& shape, const Buffer& x, const Buffer& weights,
                    const Epilogue& epilogue, const Buffer& y, const ConvOptions& options) {
    if (may_skip_zeros(device, shape, options)) {
        const ListedConv conv = list_weights(shape, options.live);
        if (const Listing listing = best_listing(device, conv, shape); listing.cost < 1) {
            return reading_unfolded(device, shape.unfolding, x, [&](const Buffer& planes) {
                return listed_conv(device, conv, listing.rows, planes, weights, epilogue, y);
            });
        }
    }
    const bool library = uses_library(shape, Pass::forward, options);
    if (!library && !device.wide()) return conv_dense(device, shape, x, weights, epilogue, y);
    if (runs_depthwise(shape)) return device.conv({shape, {}, x, {.values = weights}, epilogue, y});
    return reading_unfolded(device, shape.unfolding, x, [&](const Buffer& planes) {
        if (!library)
            return listed_conv(device, list_weights(shape, {}), 0, planes, weights, epilogue, y);
        const Matrices columns = column_matrices(device, shape, planes);
        return in_sequence(
            "gemm", {to_columns(device, shape, planes, columns.buffer),
                     gemm(device, shape.groups, {weights, shape.outputs, columns.rows}, columns, y),
                     apply_bias(device, {shape.groups * shape.outputs, columns.columns},
                                epilogue.bias, epilogue.relu, y)});
    });
}

Launch conv_input_gradient(Device& device, const ConvShape& shape, const Buffer& dy,
                           const Buffer& weights, const Buffer& dx, const ConvOptions& options) {
    if (runs_depthwise(shape)) return conv_depthwise_transposed(device, shape, dy, weights, {}, dx);
    const bool library = uses_library(shape, Pass::input_gradient, options);
    const bool strided = shape.planes.y.stride > 1 || shape.planes.x.stride > 1;
    const bool always_phases = strided && !library;
    return writing_unfolded(device, shape.unfolding, dx, [&](const Buffer& planes) {
        if (device.wide() && !library) {
            const Phases phases = phases_of(shape, {});
            return conv_by_phases(device, shape, phases, {0, 1}, dy, weights, planes);
        }
        if (always_phases ||
            (may_skip_zeros(device, shape, options) && has_compact_phases(shape.planes))) {
            const Phases phases = phases_of(shape, options.live);
            const Listing listing = best_listing(device, phases.conv, shape);
            if (always_phases || listing.cost < 1)
                return conv_by_phases(device, shape, phases, listing, dy, weights, planes);
        }
        if (!library) return mirrored_conv(device, shape, dy, weights, planes);
        const Matrices columns = column_matrices(device, shape, planes);
        return in_sequence("gemm",
                           {gemm(device, shape.groups, {weights, shape.outputs, columns.rows, true},
                                 {dy, shape.outputs, columns.columns}, columns.buffer),
                            from_columns(device, shape, columns.buffer, planes)});
    });
}

Launch conv_weight_gradient(Device& device, const ConvShape& shape, const Buffer& x,
                            const Buffer& dy, const Buffer& dw, const ConvOptions& options) {
    return reading_unfolded(device, shape.unfolding, x, [&](const Buffer& planes) {
        const bool library = uses_library(shape, Pass::weight_gradient, options);
        if (device.wide() && !library) return wide_weight_gradient(device, shape, planes, dy, dw);
        const bool always_listed = !library && gains_from_bands(device, shape);
        if (always_listed || may_skip_zeros(device, shape, options)) {
            const ListedConv conv = list_weights(shape, options.live);
            const Listing listing = best_listing(device, conv, shape);
            if (always_listed || listing.cost < 1) {
                if (auto launch =
                        listed_weight_gradient(device, conv, listing.rows, planes, dy, dw))
                    return named_for(listing, *launch);
            }
        }
        if (!library) return tiled_weight_gradient(device, shape, planes, dy, dw);
        Matrices columns = column_matrices(device, shape, planes);
        columns.transposed = true;
        return in_sequence("gemm", {to_columns(device, shape, planes, columns.buffer),
                                    gemm(device, shape.groups, {dy, shape.outputs, columns.columns},
                                         columns, dw)});
    });
}

}  // namespace espalier
