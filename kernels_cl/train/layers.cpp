#include "kernels_cl/train/layers.h"

#include "base/arithmetic.h"
#include "kernels_cl/train/dropout.cl.h"
#include "kernels_cl/train/elementwise_gradient.cl.h"
#include "kernels_cl/train/line_gradients.cl.h"
#include "kernels_cl/train/relu_gradient.cl.h"
#include "kernels_cl/train/standardize_gradient.cl.h"

namespace espalier {

Launch relu_gradient(Device& device, std::int64_t size, const Buffer& y, const Buffer& dy,
                     const Buffer& dx) {
    const std::int64_t piece = piece_size(device, size, device.lanes());
    return device.bind(relu_gradient_cl, "relu_gradient", {}, {divide_up(size, piece)},
                       {y, dy, dx, size, piece});
}

Launch elementwise_gradient(Device& device, Function function, const std::vector<Operand>& inputs,
                            std::size_t by, const Operand& dy, const Buffer& dx) {
    return bind_walk(device, elementwise_gradient_cl, "elementwise_gradient",
                     {{dx, dy.view}, inputs[0], inputs.size() > 1 ? inputs[1] : Operand{}, dy},
                     {function, by});
}

Launch maxima_gradient(Device& device, Lines lines, const Buffer& places, const Buffer& dy,
                       const Buffer& dx) {
    return bind_lines(device, line_gradients_cl, "maxima_gradient", lines, {places, dy, dx});
}

Launch softmax_gradient(Device& device, Lines lines, bool log, const Buffer& y, const Buffer& dy,
                        const Buffer& dx) {
    return bind_lines(device, line_gradients_cl, "softmax_gradient", lines, {y, dy, dx, log});
}

Launch standardize_gradient(Device& device, Rows rows, float epsilon, const Buffer& x,
                            const Buffer& dy, const Buffer& dx) {
    return device.bind(standardize_gradient_cl, "standardize_gradient", {},
                       {.x = rows.count, .teams = true}, {x, dy, dx, rows.length, epsilon});
}

Launch dropout(Device& device, const Shape& shape, float ratio, const Buffer& seed,
               std::int64_t layer, const Buffer& x, const Buffer& y, const BatchPart& part) {
    const std::int64_t size = element_count(shape);
    const std::int64_t piece = piece_size(device, size, device.lanes());
    const std::int64_t row = shape.size() > 1 ? size / shape[1] : size;
    const std::int64_t each = row / part.samples;
    return device.bind(dropout_cl, "dropout", Defines().set("PART", part.is_whole() ? 0 : 1),
                       {divide_up(size, piece)},
                       {x, y, seed, layer, ratio, size, piece, row, each * part.first,
                        each * (part.batch - part.samples)});
}

}  // namespace espalier
