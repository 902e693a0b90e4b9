// A convolution from the command line: BATCH,INPUTS,SIDE,OUTPUTS,KERNEL,STRIDE[,GROUPS].
#pragma once

#include <algorithm>
#include <array>
#include <sstream>

#include "engine/conv/conv_shape.h"

namespace espalier {

struct BenchLayer {
    Shape input;
    Shape weight;
    ConvShape shape;
};

inline BenchLayer parse_layer(const std::string& layer) {
    std::array<std::int64_t, 7> numbers{};
    std::istringstream text(layer + ",1");
    for (std::int64_t& number : numbers) (text >> number).ignore();
    if (std::ranges::min(numbers) < 1)
        throw std::invalid_argument(layer +
                                    " is not BATCH,INPUTS,SIDE,OUTPUTS,KERNEL,STRIDE[,GROUPS]");
    const auto [batch, inputs, side, outputs, kernel, stride, groups] = numbers;
    const Shape input{batch, inputs, side, side};
    const Shape weight{outputs, inputs / groups, kernel, kernel};
    return {input, weight,
            conv_shape(Conv{uniform_window(2, kernel, stride, kernel / 2), groups}, input, weight)};
}

}  // namespace espalier
