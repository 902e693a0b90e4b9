#include "trainer/step/tuner.h"

#include <algorithm>

#include "base/error.h"
#include "engine/fastest.h"
#include "graph/shapes.h"
#include "kernels_cl/train/conv/conv.h"
#include "kernels_cl/train/conv/gemm_tuner.h"

namespace espalier {
namespace {

/// A transposed convolution runs the same kernels with two of the passes exchanged.
Pass pass_of_kernels(const Node& node, Pass pass) {
    if (!node.is<ConvTranspose>() || pass == Pass::weight_gradient) return pass;
    return pass == Pass::forward ? Pass::input_gradient : Pass::forward;
}

/// Gives the times, and the choice. A forward pass includes a bias and a ReLU.
PassTrial time_methods(Device& device, const ConvShape& shape, Pass pass) {
    // Unfolding costs every method the same.
    const ConvShape flat{shape.planes, shape.groups, shape.inputs, shape.outputs};
    Random random(1);
    const auto integers = [&](const Shape& sides) {
        return small_integers(device, element_count(sides), random);
    };
    const Buffer x = integers({shape.groups, shape.inputs, shape.planes.input_pixels()});
    const Buffer y = integers({shape.groups, shape.outputs, shape.planes.output_pixels()});
    const Buffer weights = integers({shape.weights()});
    const Buffer bias = integers({shape.groups, shape.outputs});
    const auto bind = [&](ConvMethod method) {
        const TrainingTuning forced{.methods = {{work_name(flat, pass), method}}};
        const ConvOptions options{.tuning = &forced};
        if (pass == Pass::forward)
            return conv_forward(device, flat, x, weights, {bias, true}, y, options);
        return pass == Pass::input_gradient
                   ? conv_input_gradient(device, flat, y, weights, x, options)
                   : conv_weight_gradient(device, flat, x, y, weights, options);
    };
    std::vector<ConvMethod> methods;
    std::vector<Launch> launches;
    for (const ConvMethod method : methods_for(shape, pass)) {
        try {
            launches.push_back(bind(method));
            methods.push_back(method);
        } catch (const InputError&) {
            continue;  // It needs too much memory.
        }
    }
    const Buffer& result = pass == Pass::forward ? y : pass == Pass::input_gradient ? x : weights;
    std::vector<float> expected;
    for (const Launch& launch : launches) {
        launch.enqueue();
        std::vector<float> values = device.read(result);
        if (!expected.empty() && values != expected) {
            throw CheckFailure(
                "our kernel and CLBlast give different results for the {} pass\n"
                "  check the device with `espalier selftest`",
                pass_names.of(pass));
        }
        expected = std::move(values);
    }
    const std::vector<double> ms = least_ms(device, launches, 7);
    PassTrial trial{.chosen = methods.empty() ? methods_for(shape, pass)[0]
                                              : methods[clear_winner(ms, 1.1)]};
    for (std::size_t i = 0; i < methods.size(); ++i) trial.ms[methods[i]] = ms[i];
    return trial;
}

}  // namespace

std::vector<PassTrial> tune_layers(Device& device, const Graph& graph,
                                   const std::vector<Shape>& inputs, std::set<std::string>& done,
                                   TrainingTuning& tuning,
                                   const std::function<void(const std::string&)>& begin_layer) {
    const Shapes shapes = infer_shapes(graph, inputs);
    std::vector<PassTrial> trials;
    std::set<std::string> learning;
    const auto learns = [&](const std::string& tensor) {
        return learning.contains(tensor) || graph.constants.contains(tensor);
    };
    for (const Node& node : graph.nodes) {
        if (std::ranges::any_of(node.inputs, learns))
            learning.insert(node.outputs.begin(), node.outputs.end());
        if (!has_weights(node)) continue;
        const Shape& input = shapes.at(node.inputs[0]);
        const ConvShape shape = conv_shape_of(node, input, shapes.at(weight_name(node)));
        for (const Pass pass : conv_passes) {
            if (pass == Pass::input_gradient && !learns(node.inputs[0])) continue;
            const Pass run = pass_of_kernels(node, pass);
            const std::vector<ConvMethod> methods = methods_for(shape, run);
            const std::string work = work_name(shape, run);
            if (methods.size() < 2 || !done.insert(work).second) continue;
            if (trials.empty() || trials.back().layer != node.name) begin_layer(node.name);
            const PassTrial timed =
                at_place(place_of(node), [&] { return time_methods(device, shape, run); });
            tuning.methods[work] = timed.chosen;
            trials.push_back({node.name, inputs[0][0], pass, timed.ms, timed.chosen});
        }
    }
    return trials;
}

}  // namespace espalier
