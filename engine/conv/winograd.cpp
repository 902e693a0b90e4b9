#include "engine/conv/winograd.h"

#include <algorithm>

#include "base/arithmetic.h"
#include "engine/conv/winograd_shared.h"

namespace espalier {
namespace {

/// In multiply-adds of a vector: to fetch a vector of weights from beyond the core's own caches,
/// and to take one point of a tile in or out.
constexpr double to_fetch = 12;
constexpr double to_move_a_point = 10;

struct Estimate {
    std::int64_t side = 0;
    double share = 1;
};

Estimate best_estimate(const DeviceInfo& device, const ConvShape& shape) {
    const auto& [images, y, x] = shape.planes;
    const auto serves = [](const WindowAxis& axis) { return axis.kernel == 3 && axis.stride == 1; };
    if (!is_native(device) || !serves(y) || !serves(x)) return {};
    const std::int64_t lanes = device.lanes();
    const std::int64_t inputs = round_up(shape.inputs, lanes);
    const std::int64_t outputs = round_up(shape.outputs, 2 * lanes);
    const double direct = real(9 * shape.inputs * shape.outputs) *
                          std::max(real(divide_up(images * y.output * (x.output + 1), lanes)),
                                   to_fetch / real(lanes));
    Estimate best;
    for (const std::int64_t side : {2, 4}) {
        const double tiles = real(images * tiles_along(y, side) * y.dilation) *
                             real(tiles_along(x, side) * x.dilation);
        const double cost = real((side + 2) * (side + 2)) / real(lanes) *
                            (real(inputs * outputs) * (tiles + to_fetch) +
                             to_move_a_point * tiles * real(inputs + shape.outputs));
        // The larger weights take memory, so it must win clearly.
        if (cost / direct < 0.85 * best.share) best = {side, cost / direct};
    }
    return best;
}

/// One axis of `count` filters.
void at_points(std::int64_t side, const float* __restrict taps, std::int64_t tap_step,
               float* __restrict to, std::int64_t step, std::int64_t count) {
    const auto point = [&](std::int64_t number, float a, float b, float c) {
        for (std::int64_t i = 0; i < count; ++i)
            to[number * step + i] =
                a * taps[i] + b * taps[tap_step + i] + c * taps[2 * tap_step + i];
    };
    const auto pair = [&](std::int64_t first, float at, float divisor) {
        point(first, 1 / divisor, at / divisor, at * at / divisor);
        point(first + 1, 1 / divisor, -at / divisor, at * at / divisor);
    };
    constexpr float near = shared::near_point * shared::near_point;
    constexpr float far = shared::far_point * shared::far_point;
    if (side == 2) {
        point(0, 1, 0, 0);
        pair(1, 1, 2);
    } else {
        point(0, 1 / (near * far), 0, 0);
        pair(1, shared::near_point, 2 * near * (near - far));
        pair(3, shared::far_point, 2 * far * (far - near));
    }
    point(side + 1, 0, 0, 1);
}

}  // namespace

std::int64_t tiles_along(const WindowAxis& axis, std::int64_t side) {
    return divide_up(divide_up(axis.output, axis.dilation), side);
}

std::int64_t winograd_side(const DeviceInfo& device, const ConvShape& shape) {
    return best_estimate(device, shape).side;
}

double winograd_share(const DeviceInfo& device, const ConvShape& shape) {
    return best_estimate(device, shape).share;
}

WinogradPanels::WinogradPanels(const DeviceInfo& device, const ConvShape& layer)
    : shape(layer),
      side(winograd_side(device, shape)),
      width(2 * device.lanes()),
      count(shape.groups * divide_up(shape.outputs, width)),
      floats((side + 2) * (side + 2) * round_up(shape.inputs, device.lanes()) * width) {}

const std::vector<float>& WinogradPanels::make(std::int64_t panel,
                                               const std::vector<float>& weights) {
    constexpr std::int64_t inputs_at_once = 8;
    const std::int64_t size = side + 2;
    const std::int64_t pitch = std::ssize(floats) / (size * size);
    const std::int64_t first = panel % (count / shape.groups) * width;
    const float* filters =
        &weights[(panel / (count / shape.groups) * shape.outputs + first) * shape.inputs * 9];
    const std::int64_t run = inputs_at_once * width;
    std::vector<float> taps(9 * run);
    std::vector<float> half(3 * size * run);
    for (std::int64_t input = 0; input < shape.inputs; input += inputs_at_once) {
        const std::int64_t inputs = std::min(inputs_at_once, shape.inputs - input);
        for (std::int64_t m = 0; m < std::min(width, shape.outputs - first); ++m) {
            const float* from = filters + (m * shape.inputs + input) * 9;
            for (std::int64_t i = 0; i < inputs; ++i) {
                for (int tap = 0; tap < 9; ++tap) taps[tap * run + i * width + m] = *from++;
            }
        }
        for (std::int64_t y = 0; y < 3; ++y)
            at_points(side, &taps[3 * y * run], run, &half[y * size * run], run, inputs * width);
        for (std::int64_t x = 0; x < size; ++x) {
            at_points(side, &half[x * run], size * run, &floats[x * pitch + input * width],
                      size * pitch, inputs * width);
        }
    }
    return floats;
}

}  // namespace espalier
