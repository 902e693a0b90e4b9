#include "boards/host.h"

#include <algorithm>

#include "base/error.h"
#include "graph/reference.h"
#include "graph/shapes.h"

namespace espalier {
namespace {

std::vector<Tensor> first_and_last_samples(const std::vector<Tensor>& tensors) {
    std::vector<Tensor> ends;
    for (const Tensor& tensor : tensors) {
        const std::int64_t sample = std::ssize(tensor.values) / tensor.shape[0];
        Tensor& pair = ends.emplace_back(
            Tensor{tensor.shape, {tensor.values.begin(), tensor.values.begin() + sample}});
        pair.values.insert(pair.values.end(), tensor.values.end() - sample, tensor.values.end());
        pair.shape[0] = 2;
    }
    return ends;
}

/// The reference is slow, so where samples are independent it checks only the two ends of a batch.
double error_against_reference(const Graph& graph, std::vector<Tensor> inputs,
                               std::vector<Tensor> outputs) {
    const auto keeps_the_batch = [&](const Tensor& tensor) {
        return !tensor.shape.empty() && tensor.shape[0] > 2 &&
               tensor.shape[0] == inputs[0].shape[0];
    };
    const auto may_mix_samples = [](const Node& node) {
        return node.is<Flatten>() && std::get<Flatten>(node.op).axis != 1;
    };
    if (std::ranges::all_of(inputs, keeps_the_batch) &&
        std::ranges::none_of(graph.nodes, may_mix_samples)) {
        inputs = first_and_last_samples(inputs);
        outputs = first_and_last_samples(outputs);
    }
    const std::vector<Tensor> expected = run_reference(graph, inputs);
    double error = 0;
    for (std::size_t i = 0; i < expected.size(); ++i)
        error = std::max(error, relative_error(outputs[i], expected[i]));
    return error;
}

void judge(const ShapeResult& result, BoardResult& board) {
    const std::string shape = format_shape(result.shape);
    if (result.error > reference_tolerance) {
        board.failures.push_back(fmt::format(
            "at {} the outputs differ from the reference by {:.2g}, and the limit is {:.0e}", shape,
            result.error, reference_tolerance));
    }
    if (!board.budget_ms) return;
    if (board.emulated) {
        board.failures.push_back(
            fmt::format("at {} the budget cannot be judged on a simulated device", shape));
    } else if (result.timing.p95_ms > *board.budget_ms) {
        board.failures.push_back(fmt::format("at {} p95 is {:.3f} ms, over the budget of {} ms",
                                             shape, result.timing.p95_ms, *board.budget_ms));
    }
}

}  // namespace

std::vector<std::vector<Shape>> shapes_to_time(const Graph& graph, const TimingRequest& request) {
    if (request.shapes.empty()) {
        try {
            return {native_input_shapes(graph)};
        } catch (const InputError& error) {
            throw InputError("{}\n  give a size to time, with --shape or a config's timing.shapes",
                             error.what());
        }
    }
    std::vector<std::vector<Shape>> timings;
    for (const Shape& shape : request.shapes) {
        at_place(fmt::format("shape {}", format_shape(shape)),
                 [&] { infer_shapes(graph, {shape}); });
        timings.push_back({shape});
    }
    return timings;
}

BoardResult time_on_host(Device& device, const Graph& graph, const TimingRequest& request) {
    BoardResult board{"host", device.info().name, device.info().platform == "Oclgrind",
                      request.budget_ms};
    Session session(device, graph, request.session);
    for (const std::vector<Shape>& shapes : shapes_to_time(graph, request)) {
        Random random(1);
        std::vector<Tensor> inputs;
        inputs.reserve(shapes.size());
        for (const Shape& shape : shapes) inputs.push_back(noise(shape, random));
        ShapeResult result{shapes[0], time_session(session, inputs, request.runs)};
        result.error =
            error_against_reference(graph, std::move(inputs), std::move(result.timing.outputs));
        judge(result, board);
        board.shapes.push_back(std::move(result));
    }
    return board;
}

}  // namespace espalier
