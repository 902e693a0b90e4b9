#include "engine/conv/conv_shape.h"

namespace espalier {
namespace {

ConvShape shape_under(const std::vector<WindowAxis>& axes, std::int64_t images, std::int64_t groups,
                      std::int64_t inputs, std::int64_t outputs) {
    ConvShape shape{planes_under(axes, images), groups, inputs, outputs};
    if (axes.size() < 3) return shape;
    const WindowAxis& depth = axes[0];
    shape.planes.count *= depth.output;
    shape.inputs *= depth.kernel;
    if (depth.kernel == 1 && depth.stride == 1 && depth.pad_begin == 0 &&
        depth.input == depth.output)
        return shape;

    shape.unfolding = {{groups * inputs, images * depth.input, axes[1].input * axes[2].input},
                       AxisTaps(element_count({depth.kernel, shape.planes.count}))};
    for (std::int64_t plane = 0; plane < shape.planes.count; ++plane) {
        const std::vector<std::int64_t> sources = window_sources({depth}, plane % depth.output);
        for (std::int64_t tap = 0; tap < depth.kernel; ++tap) {
            if (sources[tap] < 0) continue;
            shape.unfolding->taps[tap * shape.planes.count + plane] = {
                {plane / depth.output * depth.input + sources[tap], 1}};
        }
    }
    return shape;
}

}  // namespace

ConvShape conv_shape(const Conv& conv, const Shape& input, const Shape& weight) {
    return shape_under(place_window(conv.window, input), input[0], conv.groups, weight[1],
                       weight[0] / conv.groups);
}

ConvShape conv_shape(const ConvTranspose& conv, const Shape& input, const Shape& weight) {
    return shape_under(place_transposed(conv.window, conv.output_padding, input), input[0],
                       conv.groups, weight[0] / conv.groups, weight[1]);
}

ConvShape linear_shape(const Shape& input, const Shape& weight) {
    return {{.x = {.input = input[0], .output = input[0]}}, 1, weight[1], weight[0]};
}

ConvShape conv_shape_of(const Node& node, const Shape& input, const Shape& weight) {
    if (const auto* conv = std::get_if<Conv>(&node.op)) return conv_shape(*conv, input, weight);
    if (const auto* conv = std::get_if<ConvTranspose>(&node.op))
        return conv_shape(*conv, input, weight);
    return linear_shape(input, weight);
}

ConvShape column_product(const ConvShape& shape) {
    ConvShape product = linear_shape({shape.planes.output_pixels(), shape.outputs},
                                     {shape.filter_size(), shape.outputs});
    product.groups = shape.groups;
    return product;
}

}  // namespace espalier
