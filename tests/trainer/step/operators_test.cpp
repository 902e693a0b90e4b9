// Each operator alone: the trainer's gradients against differences of the reference.
#include "graph/reference/reference.h"
#include "tests/kernels_cl/harness.h"
#include "tests/support/operator_cases.h"
#include "trainer/step/learner.h"

namespace espalier {
namespace {

/// The trainer has gradients only for parameters. So each input becomes one: the slope of a PRelu
/// that reads -1, which gives the slope negated.
void make_inputs_parameters(Graph& graph, std::vector<Tensor>& inputs) {
    for (std::size_t i = 0; i < inputs.size(); ++i) {
        const std::string name = std::exchange(graph.inputs[i].name, fmt::format("ones{}", i));
        Tensor& slope = graph.constants["slope" + name] =
            std::exchange(inputs[i], filled(inputs[i].shape, -1));
        for (float& value : slope.values) value = -value;
        graph.nodes.insert(
            graph.nodes.begin(),
            {name, Binary{Binary::prelu}, {graph.inputs[i].name, "slope" + name}, {name}});
    }
}

class EveryGradient : public InBothShapes {
protected:
    void expect_gradients(const Operator& op, const std::vector<Tensor>& values, float step) {
        Batch batch;
        Graph graph = graph_of(op, values, batch.inputs);
        make_inputs_parameters(graph, batch.inputs);
        batch.targets = noise(run_reference(graph, batch.inputs)[0].shape, random);
        const auto squared_error = [&](const Graph& at) {
            const Tensor y = run_reference(at, batch.inputs)[0];
            return dot(y, y) - 2 * dot(y, batch.targets) + dot(batch.targets, batch.targets);
        };
        const auto count = static_cast<float>(batch.targets.values.size());

        Learner learner(device, graph, shapes_of(batch.inputs), {.loss = Loss::mse});
        learner.start(graph, {});
        learner.present(batch);
        EXPECT_NEAR(learner.update(0, 1) * count / squared_error(graph), 1, 1e-5);
        const NamedValues gradients = learner.parameters().read_gradients();
        EXPECT_EQ(gradients.size(), values.size());
        for (const auto& entry : gradients) {
            const Tensor& at = graph.constants.at(entry.first);
            Tensor gradient{at.shape, entry.second};
            for (float& value : gradient.values) value *= count;
            EXPECT_TRUE(passes_numerical_check(gradient, at, step, [&](const Tensor& moved) {
                Graph other = graph;
                other.constants[entry.first] = moved;
                return squared_error(other);
            })) << entry.first;
        }
    }
};
RUN_IN_BOTH_SHAPES(EveryGradient);

TEST_P(EveryGradient, MatchesDifferencesOfTheReference) {
    for (const OperatorCase& test : operator_cases()) {
        SCOPED_TRACE(test.label());
        if (test.checks_gradient)
            expect_gradients(test.op, test.values(random), test.gradient_step());
    }
}

}  // namespace
}  // namespace espalier
