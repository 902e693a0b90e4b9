#include "trainer/step/backward.h"

#include <algorithm>

#include "kernels_cl/train/conv/conv.h"
#include "runtime/forward.h"

namespace espalier {

/// The launches for one node.
struct BackwardPass::Binder {
    BackwardPass& pass;
    const Site& site;
    Lease dy;
    Device& device = pass.device_;
    const Shape& input = site.x().shape();
    const Shape& output = site.y.shape();
    /// For each input that is a parameter shared with a later layer, this layer's part of its
    /// gradient.
    std::map<std::size_t, Lease> parts = {};

    void add(Launch launch, Pass kind = Pass::backward) const {
        pass.launches_.push_back(site.labelled(kind, std::move(launch)));
    }

    bool wanted(std::size_t i) const { return pass.learning_.contains(site.node.inputs[i]); }

    /// Where the gradient of input `i` goes; empty unless it is a parameter that trains.
    Buffer parameter_gradient(std::size_t i) {
        if (i >= site.inputs.size()) return {};
        Buffer gradient = pass.parameters_.gradient(site.node.inputs[i]);
        if (!gradient || pass.written_.insert(site.node.inputs[i]).second) return gradient;
        const Lease& part = parts[i] = pass.pool_.take(gradient.size());
        // A kernel may leave the places of pruned weights alone.
        add(device.elementwise(Function::constant(0), {}, flat(*part, gradient.size())));
        return *part;
    }

    void add_parts() const {
        for (const auto& [i, part] : parts) {
            const Buffer gradient = pass.parameters_.gradient(site.node.inputs[i]);
            const Operand sum = flat(gradient, gradient.size());
            add(device.elementwise(Binary::add, {sum, flat(*part, gradient.size())}, sum));
        }
    }

    void give(std::size_t i, Lease gradient) const {
        pass.give(site.node.inputs[i], element_count(site.inputs[i].shape()), std::move(gradient));
    }

    /// Gives input `i` the gradient that `bind` writes, if it wants one.
    void write_gradient(std::size_t i, const BindTo& bind) const {
        if (!wanted(i)) return;
        Lease dx = pass.pool_.take(element_count(site.inputs[i].shape()));
        add(bind(*dx), has_weights(site.node) ? Pass::input_gradient : Pass::backward);
        give(i, std::move(dx));
    }

    /// `dy` itself, if nothing else holds it.
    Lease place_of_dy() const {
        return dy.use_count() == 1 ? dy : pass.pool_.take(element_count(output));
    }

    /// Replaces `dy` with what `bind` makes of it.
    void transform(const BindTo& bind) {
        Lease result = place_of_dy();
        add(bind(*result));
        dy = std::move(result);
    }

    void through_relu() {
        transform([&](const Buffer& dx) {
            return relu_gradient(device, element_count(output), site.y.buffer, *dy, dx);
        });
    }

    void through_epilogue() {
        if (site.step.ending.relu) through_relu();
        if (const Buffer bias = parameter_gradient(2); bias)
            add(row_sums(device, channel_rows(output), *dy, 1, bias));
    }

    void weighted(const ConvShape& shape) {
        through_epilogue();
        if (const Buffer weight = parameter_gradient(1); weight)
            add(conv_weight_gradient(device, shape, site.x().buffer, *dy, weight,
                                     site.conv_options()),
                Pass::weight_gradient);
        write_gradient(0, [&](const Buffer& dx) {
            return conv_input_gradient(device, shape, *dy, site.weight().buffer, dx,
                                       site.conv_options());
        });
    }

    /// A reduction's `result`, as an activation that has kept its axes. `moved` holds it, if that
    /// is another order.
    Operand with_axes(const Buffer& result, const Shape& kept, Lease& moved) const {
        if (same_device_order(output, kept)) return activation(result, kept);
        moved = pass.pool_.take(element_count(kept));
        add(reshape(device, output, result, kept, *moved));
        return activation(*moved, kept);
    }

    /// Each input gets the same `share` of the result that it went into.
    void spread(const Shape& kept, float share) const {
        Lease moved;
        const Operand gradient = with_axes(*dy, kept, moved);
        write_gradient(0, [&](const Buffer& dx) {
            return device.elementwise(Function::scale(share), {gradient}, activation(dx, input));
        });
    }

    void share_among_largest(const Shape& kept) const {
        Lease moved_gradient;
        Lease moved_largest;
        const Operand gradient = with_axes(*dy, kept, moved_gradient);
        const Operand largest = with_axes(site.y.buffer, kept, moved_largest);
        const Lease counts = pass.pool_.take(element_count(kept));
        const Operand shares = activation(*counts, kept);
        write_gradient(0, [&](const Buffer& dx) {
            const Operand chosen = activation(dx, input);
            return in_sequence("maxima_gradient",
                               {device.elementwise(Function::equal(), {site.x(), largest}, chosen),
                                sum_down(device, pass.pool_, chosen, kept, 1, *counts),
                                device.elementwise(Binary::div, {gradient, shares}, shares),
                                device.elementwise(Binary::mul, {chosen, shares}, chosen)});
        });
    }

    /// Sums the activation `full` over the axes along which `to` was broadcast.
    Launch unbroadcast(const Operand& full, const Operand& to) const {
        Shape kept(full.shape().size() - to.shape().size(), 1);
        kept.insert(kept.end(), to.shape().begin(), to.shape().end());
        const Lease sums = pass.pool_.take(element_count(kept));
        return in_sequence(
            "sum", {sum_down(device, pass.pool_, full, kept, 1, *sums),
                    device.copy(activation(*sums, kept), {to.buffer, broadcast(to.view, kept)})});
    }

    /// Gives input `i` the product of `a` and `b`, summed over the matrices that it was repeated
    /// for.
    void give_product(std::size_t i, const Operand& a, const Operand& b) const {
        const View& view = site.inputs[i].view;
        Shape shape = output;
        std::copy(view.shape.end() - 2, view.shape.end(), shape.end() - 2);
        write_gradient(i, [&](const Buffer& dx) {
            if (shape == view.shape) return multiply_matrices(device, pass.pool_, a, b, {dx, view});
            const Lease held = pass.pool_.take(element_count(shape));
            const Operand full = activation(*held, shape);
            return in_sequence("multiply", {multiply_matrices(device, pass.pool_, a, b, full),
                                            unbroadcast(full, {dx, view})});
        });
    }

    /// The standardized input is worked out again, which saves keeping it.
    void through_norm(const NormRows& layout, float epsilon) {
        const std::int64_t size = element_count(input);
        const Operand gradient = activation(*dy, output);
        if (const Buffer bias = parameter_gradient(2); bias)
            add(unbroadcast(gradient, {bias, layout.parameters}));
        const Lease copy = layout.in_place() ? nullptr : pass.pool_.take(size);
        if (copy) add(device.copy(site.x(), {*copy, layout.view}));
        const Buffer& rows = copy ? *copy : site.x().buffer;
        const Lease held = pass.pool_.take(size);
        const Operand work{*held, layout.view};
        if (const Buffer scale = parameter_gradient(1); scale) {
            const Lease products = copy ? pass.pool_.take(size) : held;
            add(device.standardize(layout.rows, epsilon, rows, work.buffer));
            add(device.elementwise(Binary::mul, {work, gradient}, activation(*products, input)));
            add(unbroadcast(activation(*products, input), {scale, layout.parameters}));
        }
        write_gradient(0, [&](const Buffer& dx) {
            std::vector steps{
                device.elementwise(Binary::mul,
                                   {gradient, {site.weight().buffer, layout.parameters}}, work),
                standardize_gradient(device, layout.rows, epsilon, rows, work.buffer,
                                     copy ? work.buffer : dx)};
            if (copy) steps.push_back(device.copy(work, activation(dx, input)));
            return in_sequence("standardize_gradient", std::move(steps));
        });
    }

    void operator()(const Conv& conv) { weighted(conv_shape(conv, input, site.weight().shape())); }
    void operator()(const Linear&) { weighted(linear_shape(input, site.weight().shape())); }

    /// The passes of the convolution whose gradient it is, with x and dy in each other's places.
    void operator()(const ConvTranspose& conv) {
        const ConvShape shape = conv_shape(conv, input, site.weight().shape());
        through_epilogue();
        if (const Buffer weight = parameter_gradient(1); weight) {
            const Correspondence filters = swapped_filters(site.weight().shape(), conv.groups);
            const std::int64_t size = element_count(site.weight().shape());
            const Lease swapped = pass.pool_.take(size);
            const Launch products = conv_weight_gradient(device, shape, *dy, site.x().buffer,
                                                         *swapped, site.conv_options());
            // The products may leave the places of pruned weights alone.
            add(in_sequence(
                    products.name,
                    {device.elementwise(Function::constant(0), {}, flat(*swapped, size)), products,
                     device.copy({*swapped, filters.output}, {weight, filters.input})}),
                Pass::weight_gradient);
        }
        write_gradient(0, [&](const Buffer& dx) {
            return conv_forward(device, shape, *dy, site.kept, {}, dx, site.conv_options());
        });
    }

    void operator()(const BatchNorm&) {
        const bool adds = !site.step.ending.residual.empty();
        Lease sum = !adds ? nullptr : site.step.ending.relu ? place_of_dy() : dy;
        Lease dx = place_of_dy();
        add(batch_norm_gradient(
            device, channel_rows(input), site.batch_norm_buffers(), site.after_norm(),
            site.x().buffer, site.y.buffer,
            {*dy, sum ? *sum : Buffer{}, *dx, parameter_gradient(1), parameter_gradient(2)}));
        dy.reset();
        if (adds) pass.give(site.step.ending.residual, element_count(output), std::move(sum));
        give(0, std::move(dx));
    }

    void operator()(const HasPoolShape auto& op) {
        write_gradient(0, [&](const Buffer& dx) {
            const PoolShape shape = pool_shape(op, input);
            Launch hard =
                pool_gradient(device, shape, site.x().buffer, site.y.buffer, site.kept, *dy, dx);
            if (site.softness == 0) return hard;
            return site.annealing->either(
                soft_median_gradient(device, shape, site.annealing->of(site.softness),
                                     site.x().buffer, site.y.buffer, site.kept, *dy, dx),
                std::move(hard));
        });
    }

    void operator()(const SampleNorm auto& op) {
        through_norm({input, norm_axes(op, input)}, op.epsilon);
    }

    void operator()(const MatMul&) {
        const Operand gradient = activation(*dy, output);
        const Operand& right = site.inputs[1];
        give_product(0, gradient, {right.buffer, transposed(right.view)});
        give_product(1, {site.x().buffer, transposed(site.x().view)}, gradient);
    }

    void operator()(const GlobalAveragePool&) {
        spread(output, 1 / static_cast<float>(plane_size(input)));
    }

    void operator()(const Reduce& op) {
        const Shape kept = with_unit_axes(input, op.axes);
        if (op.function == Reduce::max) return share_among_largest(kept);
        spread(kept, share_of_each(op, input));
    }

    void operator()(const ArgMax&) {}

    void operator()(const GlobalMaxPool&) {
        const Rows planes = plane_rows(input);
        write_gradient(0, [&](const Buffer& dx) {
            return maxima_gradient(device, {planes.count, planes.length}, site.kept, *dy, dx);
        });
    }

    void operator()(const Relu&) {
        through_relu();
        give(0, std::move(dy));
    }

    void operator()(const Unary& op) {
        transform([&](const Buffer& dx) {
            return elementwise_gradient(device, op, site.inputs, 0, activation(*dy, output), dx);
        });
        give(0, std::move(dy));
    }

    void operator()(const Binary& op) {
        for (std::size_t i = 0; i < 2; ++i) {
            const Buffer parameter = parameter_gradient(i);
            if (!wanted(i) && !parameter) continue;
            Lease full = dy;
            if (op.function != Binary::add) {
                full = pass.pool_.take(element_count(output));
                add(elementwise_gradient(device, op, site.inputs, i, activation(*dy, output),
                                         *full));
            }
            const View& view = site.inputs[i].view;
            const Operand all = activation(*full, output);
            if (parameter) {
                add(unbroadcast(all, {parameter, view}));
            } else if (view.shape == output) {
                give(i, std::move(full));
            } else {
                write_gradient(i, [&](const Buffer& dx) { return unbroadcast(all, {dx, view}); });
            }
        }
    }

    void operator()(const Dropout& op) {
        transform([&](const Buffer& dx) {
            return dropout(device, output, op.ratio, site.kept, site.number, *dy, dx, site.part);
        });
        give(0, std::move(dy));
    }

    void operator()(const Softmax& op) {
        const Lines lines = lines_along(output, axis_index(op.axis, output.size()));
        transform([&](const Buffer& dx) {
            return softmax_gradient(device, lines, op.log, site.y.buffer, *dy, dx);
        });
        give(0, std::move(dy));
    }

    void operator()(const Reshaping auto&) {
        write_gradient(0,
                       [&](const Buffer& dx) { return reshape(device, output, *dy, input, dx); });
    }

    void operator()(const Viewing auto& op) {
        const Correspondence views = correspondence(op, input, output);
        const std::int64_t size = element_count(input);
        write_gradient(0, [&](const Buffer& dx) {
            Launch back = device.copy({*dy, views.output}, {dx, views.input});
            if (element_count(output) == size) return back;
            return in_sequence(
                "copy", {device.elementwise(Function::constant(0), {}, flat(dx, size)), back});
        });
    }

    void operator()(const Concat& op) {
        const std::size_t axis = axis_index(op.axis, output.size());
        std::int64_t first = 0;
        for (std::size_t i = 0; i < site.inputs.size(); ++i) {
            const Shape& shape = site.inputs[i].shape();
            write_gradient(i, [&](const Buffer& dx) {
                return device.copy({*dy, part_of(site.y.view, axis, first, shape[axis])},
                                   activation(dx, shape));
            });
            first += shape[axis];
        }
    }

    void operator()(const Resampling auto& op) {
        std::vector<Blend> blends = blends_of(op, input);
        std::ranges::reverse(blends);
        for (Blend& step : blends) step = transposed(step);
        write_gradient(0, [&](const Buffer& dx) {
            return blend_in_turn(device, pass.pool_, blends, *dy, dx);
        });
    }
};

BackwardPass::BackwardPass(Device& device, BufferPool& pool, const Parameters& parameters,
                           const std::vector<Site>& sites, std::vector<PassLaunch>& launches)
    : device_(device), pool_(pool), parameters_(parameters), launches_(launches) {
    const auto learns = [&](const std::string& name) {
        return learning_.contains(name) || parameters.gradient(name).memory;
    };
    for (const Site& site : sites) {
        if (std::ranges::any_of(site.node.inputs, learns) ||
            learning_.contains(site.step.ending.residual))
            learning_.insert(site.step.output);
    }
}

void BackwardPass::give(const std::string& tensor, std::int64_t size, Lease gradient) {
    if (!learning_.contains(tensor)) return;
    Lease& sum = gradients_[tensor];
    if (!sum) {
        sum = std::move(gradient);
        return;
    }
    Lease total = sum.use_count() == 1        ? sum
                  : gradient.use_count() == 1 ? gradient
                                              : pool_.take(size);
    launches_.push_back({"sums of gradients", Pass::backward,
                         device_.elementwise(Binary::add, {flat(*sum, size), flat(*gradient, size)},
                                             flat(*total, size)),
                         0, 3 * size});
    sum = std::move(total);
}

void BackwardPass::step_back(const Site& site) {
    auto entry = gradients_.extract(site.step.output);
    if (entry.empty()) return;
    Binder binder{*this, site, std::move(entry.mapped())};
    if (site.shared) {
        binder.give(0, std::move(binder.dy));
    } else {
        std::visit(binder, site.node.op);
        binder.add_parts();
    }
}

}  // namespace espalier
