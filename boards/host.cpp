#include "boards/host.h"

#include "base/error.h"
#include "graph/reference.h"
#include "graph/shapes.h"

namespace espalier {
namespace {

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
    const std::int64_t inputs = std::ssize(graph.inputs);
    if (std::ssize(request.shapes) % inputs != 0) {
        throw InputError(
            "the model has {} inputs, and the number of shapes is {}\n"
            "  give one for each input, in the model's order, and then again for each further size",
            inputs, request.shapes.size());
    }
    std::vector<std::vector<Shape>> timings;
    for (auto first = request.shapes.begin(); first != request.shapes.end(); first += inputs) {
        at_place(fmt::format("shape {}", format_shape(*first)),
                 [&] { infer_shapes(graph, timings.emplace_back(first, first + inputs)); });
    }
    return timings;
}

std::vector<TestCase> test_cases(const Graph& graph, const TimingRequest& request) {
    std::vector<TestCase> cases;
    for (const std::vector<Shape>& shapes : shapes_to_time(graph, request))
        cases.push_back(make_test_case(graph, shapes));
    return cases;
}

BoardResult time_on_host(Device& device, const Graph& graph, const std::vector<TestCase>& cases,
                         const TimingRequest& request) {
    BoardResult board{"host", device.info().name, device.info().platform == "Oclgrind",
                      request.budget_ms};
    Session session(device, graph, request.session);
    for (const TestCase& test : cases) {
        ShapeResult result{test.inputs[0].shape, time_session(session, test.inputs, request.runs)};
        result.error = output_error(test, result.timing.outputs);
        judge(result, board);
        board.shapes.push_back(std::move(result));
    }
    return board;
}

}  // namespace espalier
