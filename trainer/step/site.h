// What the forward pass of one node leaves for its backward pass.
#pragma once

#include "engine/tensor/view.h"
#include "kernels_cl/train/conv/conv.h"
#include "kernels_cl/train/layers.h"
#include "runtime/steps.h"
#include "trainer/step/annealing.h"
#include "trainer/step/parameters.h"
#include "trainer/step/pass_launch.h"

namespace espalier {

struct Site {
    const Node& node;
    Step step;
    Buffer residual;
    /// Of a layer with weights, as its convolution takes them.
    Mask live;
    const TrainingTuning* tuning = nullptr;
    /// One for each of the node's inputs, constants too.
    std::vector<Operand> inputs;
    Operand y;
    /// It needed no launch: `y` is the input's buffer.
    bool shared = false;
    /// A batch norm that keeps its statistics.
    bool fixed = false;
    /// A pool's trace, a batch norm's statistics, dropout's seed, or a transposed convolution's
    /// weight with its input channels first.
    Buffer kept;
    /// Among the sites, so that no two dropouts drop the same places.
    std::int64_t number = 0;
    /// For a median that begins the stage soft.
    double softness = 0;
    const Annealing* annealing = nullptr;
    BatchPart part;

    const Operand& x() const { return inputs[0]; }
    const Operand& weight() const { return inputs[1]; }
    Buffer bias() const { return inputs.size() > 2 ? inputs[2].buffer : Buffer{}; }

    BatchNormBuffers batch_norm_buffers() const {
        return {inputs[1].buffer,
                inputs[2].buffer,
                inputs[3].buffer,
                inputs[4].buffer,
                kept,
                fixed,
                part};
    }

    AfterNorm after_norm() const { return {step.ending.relu, residual}; }
    ConvOptions conv_options() const { return {live, tuning}; }

    PassLaunch labelled(Pass pass, Launch launch) const {
        const bool multiplies = has_weights(node) && pass != Pass::backward;
        return {node.name, pass, std::move(launch),
                multiplies ? conv_shape_of(node, x().shape(), weight().shape()).macs() : 0,
                element_count(x().shape()) + element_count(y.shape())};
    }
};

/// A transposed convolution's weight as the graph holds it, and with its input channels first.
inline Correspondence swapped_filters(const Shape& weight, std::int64_t groups) {
    const View plain = row_major({groups, weight[0] / groups, weight[1], plane_size(weight)});
    const std::int64_t taps = plain.shape[3];
    return {plain, {plain.shape, {plain.steps[0], taps, plain.shape[1] * taps, 1}}};
}

}  // namespace espalier
