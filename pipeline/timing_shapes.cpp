#include "pipeline/timing_shapes.h"

#include "base/error.h"
#include "graph/shapes.h"

namespace espalier {

std::vector<std::vector<Shape>> timing_shapes(const Graph& graph, const TimingRequest& request) {
    const std::vector<Shape>& shapes = request.shapes;
    const std::int64_t inputs = std::ssize(graph.inputs);
    if (inputs == 1 || shapes.empty()) return shapes_to_time(graph, request);
    if (std::ssize(shapes) % inputs != 0) {
        throw InputError(
            "the model has {} inputs, and the number of shapes is {}\n"
            "  give one for each input, in the model's order, and then again for each further size",
            inputs, shapes.size());
    }
    std::vector<std::vector<Shape>> timings;
    for (auto first = shapes.begin(); first != shapes.end(); first += inputs) {
        at_place(fmt::format("shape {}", format_shape(*first)),
                 [&] { infer_shapes(graph, timings.emplace_back(first, first + inputs)); });
    }
    return timings;
}

std::vector<TestCase> timing_cases(const Graph& graph, const TimingRequest& request) {
    std::vector<TestCase> cases;
    for (const std::vector<Shape>& shapes : timing_shapes(graph, request))
        cases.push_back(make_test_case(graph, shapes));
    return cases;
}

}  // namespace espalier
