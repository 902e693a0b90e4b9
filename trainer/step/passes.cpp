#include "trainer/step/passes.h"

#include <algorithm>

#include "base/error.h"
#include "engine/weighted.h"
#include "graph/shapes.h"
#include "kernels_cl/train/conv/conv.h"
#include "runtime/forward.h"
#include "trainer/step/backward.h"

namespace espalier {
namespace {

struct Forward {
    Device& device;
    BufferPool& pool;
    Site& site;
    Buffer& seed;
    const Shape& input = site.x().shape();

    Launch weighted(const ConvShape& shape) const {
        return conv_forward(device, shape, site.x().buffer, site.weight().buffer,
                            {site.bias(), site.step.ending.relu}, site.y.buffer,
                            site.conv_options());
    }

    Launch operator()(const Conv& conv) const {
        return weighted(conv_shape(conv, input, site.weight().shape()));
    }
    Launch operator()(const Linear&) const {
        return weighted(linear_shape(input, site.weight().shape()));
    }

    Launch operator()(const ConvTranspose& conv) const {
        const Operand& weight = site.weight();
        const Correspondence filters = swapped_filters(weight.shape(), conv.groups);
        site.kept = device.allocate(element_count(weight.shape()));
        const Launch products =
            conv_input_gradient(device, conv_shape(conv, input, weight.shape()), site.x().buffer,
                                site.kept, site.y.buffer, site.conv_options());
        return in_sequence(
            products.name,
            {device.copy({weight.buffer, filters.input}, {site.kept, filters.output}), products,
             apply_bias(device, channel_rows(site.y.shape()), site.bias(), site.step.ending.relu,
                        site.y.buffer)});
    }

    Launch operator()(const BatchNorm& norm) const {
        const Rows channels = channel_rows(input);
        site.kept = device.allocate(2 * channels.count);
        return batch_norm(device, channels, norm, site.batch_norm_buffers(), site.after_norm(),
                          site.x().buffer, site.y.buffer);
    }

    Launch operator()(const Dropout& op) const {
        if (!seed) seed = device.allocate(1, Element::int32);
        site.kept = seed;
        return dropout(device, input, op.ratio, seed, site.number, site.x().buffer, site.y.buffer,
                       site.part);
    }

    template <class Op>
    Launch operator()(const Op& op) const {
        const std::int64_t outputs = element_count(site.y.shape());
        if (HasPoolShape<Op>) site.kept = device.allocate(outputs, Element::int32);
        if (std::same_as<Op, GlobalMaxPool>) site.kept = device.allocate(outputs);
        Launch launch = bind_forward({device, pool, site.inputs, site.y, site.kept}, op);
        if constexpr (Median<Op>) {
            if (site.softness > 0) {
                const Lease hard = pool.take(site.kept.size());
                return site.annealing->either(
                    soft_median(device, pool_shape(op, input), site.annealing->of(site.softness),
                                site.x().buffer, *hard, site.y.buffer, site.kept),
                    std::move(launch));
            }
        }
        return launch;
    }
};

Mask live_weights(const Graph& graph, const Node& node, const Masks& masks) {
    if (!has_weights(node) || !masks.contains(weight_name(node))) return {};
    const Mask& mask = masks.at(weight_name(node));
    const auto* transposed = std::get_if<ConvTranspose>(&node.op);
    if (transposed == nullptr) return mask;
    const View to =
        swapped_filters(graph.constants.at(weight_name(node)).shape, transposed->groups).output;
    const std::int64_t taps = to.shape[3];
    Mask swapped(mask.size());
    for (std::int64_t i = 0; i < std::ssize(mask) / taps; ++i) {
        const std::int64_t output = i / to.shape[2];
        std::copy_n(&mask[i * taps], taps,
                    &swapped[output / to.shape[1] * to.steps[0] +
                             output % to.shape[1] * to.steps[1] + i % to.shape[2] * to.steps[2]]);
    }
    return swapped;
}

/// The terms of one output, with no buffers yet.
std::vector<LossTerm> terms_for(const StageSettings& settings, const Shape& output) {
    if (!settings.distill) return {{.shape = output, .taught = settings.loss == Loss::match}};
    const double weight = settings.distill->weight;
    return {{.shape = output, .share = 1 - weight},
            {.shape = output, .taught = true, .share = weight}};
}

Launch bind_loss(Device& device, const StageSettings& settings, const Buffer& y,
                 const Buffer& gradient, LossTerm& term) {
    const Rows classes = channel_rows(term.shape);
    const bool classifies = settings.loss == Loss::cross_entropy;
    const bool labelled = classifies && !term.taught;
    const std::int64_t targets = labelled ? classes.length : element_count(term.shape);
    term.buffers = {device.allocate(targets, labelled ? Element::int32 : Element::float32),
                    device.allocate(1), device.allocate(loss_parts)};
    if (!classifies)
        return distance_loss(device, targets, settings.loss == Loss::l1, y, term.buffers, gradient);
    if (!term.taught) return cross_entropy(device, classes, y, term.buffers, gradient);
    return soft_divergence(device, classes, static_cast<float>(settings.distill->temperature), y,
                           term.buffers, gradient);
}

}  // namespace

Passes bind_passes(Device& device, const Graph& graph, const std::vector<Shape>& inputs,
                   const StageSettings& settings, const Selection& selection,
                   const Parameters& parameters, const Masks& masks, const TrainingTuning& tuning,
                   const BatchPart& part) {
    const Shapes shapes = infer_shapes(graph, inputs);
    Passes passes;
    std::map<std::string, Operand> tensors;
    for (const auto& [name, constant] : graph.constants)
        tensors[name] = {parameters.value(name), row_major(constant.shape)};
    for (std::size_t i = 0; i < inputs.size(); ++i) {
        passes.inputs.push_back(device.allocate(element_count(inputs[i])));
        tensors[graph.inputs[i].name] = activation(passes.inputs[i], inputs[i]);
    }

    BufferPool pool(device);
    std::vector<Site> sites;
    for (const Step& step : training_steps(graph, shapes)) {
        const Node& node = *step.node;
        const Shape& shape = shapes.at(step.output);
        Site site{node, step,
                  step.ending.residual.empty() ? Buffer{} : tensors.at(step.ending.residual).buffer,
                  live_weights(graph, node, masks), &tuning};
        for (const std::string& name : node.inputs) site.inputs.push_back(tensors.at(name));
        const bool drops = node.is<Dropout>() && settings.loss != Loss::match;
        site.shared = !drops && shares_buffer(node.op, site.x().shape(), shape);
        site.fixed = selection.fixed_norms.contains(node.name);
        site.number = std::ssize(sites);
        site.part = part;
        if (const auto soft = settings.softness.find(node.name); soft != settings.softness.end()) {
            if (!passes.annealing) passes.annealing.emplace(device);
            site.softness = soft->second;
            site.annealing = &*passes.annealing;
        }
        at_place(place_of(node), [&] {
            site.y = activation(
                site.shared ? site.x().buffer : device.allocate(element_count(shape)), shape);
            if (site.shared) return;
            passes.launches.push_back(site.labelled(
                Pass::forward, std::visit(Forward{device, pool, site, passes.seed}, node.op)));
        });
        tensors[step.output] = site.y;
        sites.push_back(std::move(site));
    }

    BackwardPass backward(device, pool, parameters, sites, passes.launches);
    for (const std::string& output : graph.outputs) {
        const std::int64_t size = element_count(shapes.at(output));
        for (LossTerm& term : terms_for(settings, shapes.at(output))) {
            Lease gradient = pool.take(size);
            passes.launches.push_back(
                {"", Pass::loss,
                 bind_loss(device, settings, tensors.at(output).buffer, *gradient, term), 0,
                 3 * size});
            passes.terms.push_back(term);
            backward.give(output, size, std::move(gradient));
        }
    }
    passes.first_backward = passes.launches.size();
    for (auto site = sites.rbegin(); site != sites.rend(); ++site) {
        at_place(place_of(site->node), [&] { backward.step_back(*site); });
        for (const std::string& name : site->node.inputs) {
            if (!parameters.gradient(name)) continue;
            std::erase_if(passes.gradients, [&](const auto& each) { return each.name == name; });
            passes.gradients.push_back({name, passes.launches.size()});
        }
    }
    return passes;
}

}  // namespace espalier
