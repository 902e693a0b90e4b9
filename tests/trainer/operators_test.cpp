// Each operator alone: the runtime against the reference, and the trainer's gradients against
// differences of the reference.
#include "graph/reference/reference.h"
#include "runtime/session.h"
#include "tests/kernels_cl/harness.h"
#include "trainer/step/learner.h"

namespace espalier {
namespace {

struct Case {
    Operator op;
    /// Those that the operator declares as activations are the graph's inputs.
    std::vector<Shape> shapes;
    /// Added to every value, for an operator that needs them positive.
    float shift = 0;
};

/// Values are this far apart, and half as far from any kink, which lies on a multiple of it.
float spacing(const Shape& shape) {
    return 8.0F / static_cast<float>(std::bit_ceil<std::uint64_t>(
                      std::max<std::int64_t>(64, element_count(shape))));
}

Tensor distinct_values(const Shape& shape, float gap, float shift, Random& random) {
    Tensor tensor = filled(shape, 0);
    const std::int64_t middle = std::ssize(tensor.values) / 2;
    for (std::int64_t i = 0; i < std::ssize(tensor.values); ++i)
        tensor.values[i] = (static_cast<float>(i - middle) + 0.5F) * gap + shift;
    random.shuffle(tensor.values);
    return tensor;
}

Graph graph_of(const Operator& op, const std::vector<Tensor>& values, std::vector<Tensor>& inputs) {
    Graph graph{.outputs = {"y"}, .nodes = {{"op", op, {}, {"y"}}}};
    for (std::size_t i = 0; i < values.size(); ++i) {
        const std::string& name = graph.nodes[0].inputs.emplace_back(std::to_string(i));
        if (declared_role(op, i) == Role::activation) {
            graph.inputs.push_back({name, values[i].shape});
            inputs.push_back(values[i]);
        } else {
            graph.constants[name] = values[i];
        }
    }
    return graph;
}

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

class EveryOperator : public InBothShapes {
protected:
    void expect_reference_output(const Operator& op, const std::vector<Tensor>& values) {
        std::vector<Tensor> inputs;
        const Graph graph = graph_of(op, values, inputs);
        EXPECT_TRUE(
            close_to(Session(device, graph).run(inputs)[0], run_reference(graph, inputs)[0]));
    }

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

    /// `step` is for operators that are linear in each input, and so have no kink to step over.
    void check(const std::vector<Case>& cases, std::optional<float> step = std::nullopt) {
        for (const Case& test : cases) {
            SCOPED_TRACE(fmt::format("case {}: {} of {}", &test - cases.data(), type_name(test.op),
                                     format_shape(test.shapes[0])));
            const float gap = spacing(*std::ranges::max_element(test.shapes, {}, element_count));
            std::vector<Tensor> values;
            for (const Shape& shape : test.shapes) {
                const float apart = static_cast<float>(values.size()) * gap / 4;
                values.push_back(distinct_values(shape, gap, test.shift + apart, random));
            }
            expect_reference_output(test.op, values);
            if (!std::holds_alternative<ArgMax>(test.op))
                expect_gradients(test.op, values, step.value_or(gap / 8));
        }
    }
};
RUN_IN_BOTH_SHAPES(EveryOperator);

const std::vector<Unary> unary_operators{{Unary::leaky_relu, 0.125F},
                                         {Unary::clip, -1, 2},
                                         {Unary::sigmoid},
                                         {Unary::hard_sigmoid, 0.25F, 0.5F},
                                         {Unary::hard_swish},
                                         {Unary::tanh},
                                         {Unary::exp},
                                         {Unary::sqrt}};

TEST_P(EveryOperator, Activations) {
    for (const Unary& op : unary_operators)
        check({{op, {{3, 2, 5, 17}}, op.function == Unary::sqrt ? 5.0F : 0}});
}

TEST_P(EveryOperator, ArithmeticBroadcastsEitherWay) {
    const std::vector<std::vector<Shape>> pairs{{{2, 3, 19}, {2, 3, 19}},
                                                {{2, 3, 2, 9}, {3, 1, 1}},
                                                {{2, 1, 1, 5}, {1, 3, 4, 1}},
                                                {{3, 2}, {2, 4, 3, 2}},
                                                {{3, 17}, {}},
                                                {{2, 5, 3, 3}, {2, 5, 1, 1}}};
    for (const auto function : {Binary::add, Binary::sub, Binary::mul, Binary::div, Binary::min,
                                Binary::max, Binary::prelu}) {
        for (const std::vector<Shape>& shapes : pairs)
            check({{Binary{function}, shapes, function == Binary::div ? 5.0F : 0}});
    }
    check({{Binary{Binary::pow}, {{2, 3, 3}, {3, 1}}, 2}}, 0x1p-8F);
}

TEST_P(EveryOperator, ReductionsAlongEachAxis) {
    const Shape shape{3, 2, 5, 17};
    for (const std::int64_t axis : {0, 1, 2, -1}) {
        check({{Softmax{axis}, {shape}}, {Softmax{axis, true}, {shape}}}, 0x1p-6F);
        check({{ArgMax{axis}, {shape}}, {ArgMax{axis, false}, {shape}}});
    }
    for (const Shape& axes :
         {Shape{0}, Shape{1}, Shape{2, 3}, Shape{1, 3}, Shape{0, 2}, Shape{0, 1, 2, 3}})
        check({{ReduceMean{axes}, {shape}}, {ReduceMean{axes, false}, {shape}}}, 0.5F);
    check({{GlobalAveragePool{}, {shape}},
           {GlobalAveragePool{}, {{9, 2, 3}}},
           {ReduceMean{{1}}, {{3, 1, 2}}}},
          0.5F);
    check({{GlobalMedianPool{}, {shape}}, {GlobalMedianPool{Ties::spread}, {{7, 3, 2}}}});
    check({{GlobalMaxPool{}, {shape}}, {GlobalMaxPool{}, {{7, 3, 2}}}, {Softmax{0}, {{5}}}});
}

TEST_P(EveryOperator, Moves) {
    const Shape shape{2, 4, 3, 17};
    constexpr std::int64_t far = std::numeric_limits<std::int64_t>::max();
    check({{Reshape{{0, -1, 2}}, {shape}},
           {Reshape{{-1}}, {shape}},
           {Reshape{{3, 2, -1}}, {{1, 6, 5}}},
           {Flatten{2}, {shape}},
           {Squeeze{{1}}, {{2, 1, 3, 5}}},
           {Unsqueeze{{0, -1}}, {shape}},
           {Transpose{{0, 2, 3, 1}}, {shape}},
           {Transpose{{3, 1, 0, 2}}, {shape}},
           {Transpose{{1, 0}}, {{5, 19}}},
           {Slice{{{1, 1, 3}}}, {shape}},
           {Slice{{{-1, -2, -far, -3}, {0, 1, far}}}, {shape}},
           {DepthToSpace{2}, {{2, 8, 3, 9}}},
           {DepthToSpace{3, true}, {{2, 18, 2, 3}}},
           {Concat{1}, {shape, {2, 1, 3, 17}, shape}},
           {Concat{0}, {{1, 3, 5}, {2, 3, 5}}},
           {Concat{-1}, {shape, {2, 4, 3, 2}}}},
          0.5F);
}

TEST_P(EveryOperator, PadsAndResizes) {
    const Shape shape{2, 3, 4, 17};
    for (const Border border : {Border::zero, Border::reflect, Border::replicate})
        check({{Pad{{0, 1, 5, -2}, {1, 0, 1, 3}, border, 1.5F}, {shape}}}, 0.5F);
    for (const auto mode : {Resize::nearest, Resize::linear}) {
        check({{Resize{{1, 1, 2, 2}, {}, mode}, {shape}},
               {Resize{{}, {0, 0, 7, 6}, mode, Resize::align_corners}, {shape}},
               {Resize{{1, 1, 1, 1}, {}, mode}, {shape}}},
              0.5F);
    }
}

TEST_P(EveryOperator, TransposedConvolutions) {
    const Window doubling = uniform_window(2, 3, 2, 1);
    check(
        {{ConvTranspose{doubling, 1, {1, 0}}, {{2, 3, 4, 9}, {5, 3, 3, 3}, {5}}},
         {ConvTranspose{doubling, 2, {0, 1}}, {{2, 6, 4, 9}, {10, 3, 3, 3}}},
         {ConvTranspose{doubling, 3, {1, 1}}, {{2, 3, 4, 19}, {3, 1, 3, 3}, {3}}},
         {ConvTranspose{uniform_window(2, 3, 1, 1), 1, {0, 0}}, {{3, 5, 7, 7}, {6, 5, 3, 3}, {6}}},
         {ConvTranspose{{{5}, {3}, {1}, {1}, {2}}, 1, {2}}, {{3, 6, 23}, {2, 6, 5}}}},
        0.5F);
}

TEST_P(EveryOperator, WindowsWithThreeAxes) {
    const Window window{{2, 3, 3}, {2, 1, 1}, {2, 1, 1}, {1, 1, 1}, {2, 1, 1}};
    check({{Conv{window, 2}, {{2, 4, 5, 3, 7}, {10, 2, 2, 3, 3}, {10}}},
           {Conv{{{1, 3, 3}, {1, 1, 1}, {1, 1, 1}, {0, 1, 1}, {0, 1, 1}}},
            {{2, 5, 3, 3, 7}, {5, 5, 1, 3, 3}}},
           {ConvTranspose{window, 1, {1, 0, 0}}, {{2, 5, 2, 3, 7}, {3, 5, 2, 3, 3}, {3}}}},
          0.5F);

    Window pooled{{3, 2, 2}, {2, 1, 2}, {1, 2, 1}, {1, 1, 0}, {1, 0, 1}};
    const Shape shape{2, 1, 4, 4, 7};
    check({{MedianPool{pooled, Border::reflect}, {shape}},
           {MedianPool{pooled, Border::zero, Ties::spread}, {shape}}});
    pooled.ceil_mode = true;
    check({{MaxPool{pooled}, {shape}},
           {AveragePool{pooled}, {shape}},
           {AveragePool{pooled, true}, {shape}}});
}

TEST_P(EveryOperator, TiesInfinitiesAndNanAreAsInTheReference) {
    const Tensor odd{{3, 4},
                     {1, 2, 2, 0, -INFINITY, NAN, 100, NAN, -100, -INFINITY, INFINITY, -0.0F}};
    const Tensor other{{4}, {1, NAN, 3, -1}};
    for (const Unary& op : unary_operators) {
        SCOPED_TRACE(type_name(op));
        expect_reference_output(op, {odd});
    }
    for (const auto function : {Binary::min, Binary::max, Binary::div})
        expect_reference_output(Binary{function}, {odd, other});
    expect_reference_output(Binary{Binary::pow}, {{{3}, {-2, -3, 0}}, {{3}, {2, 3, 0}}});
    for (const bool last : {false, true}) expect_reference_output(ArgMax{1, true, last}, {odd});
    expect_reference_output(GlobalMaxPool{}, {{{1, 3, 4}, odd.values}});
    expect_reference_output(Softmax{}, {{{2, 3}, {1000, 1001, -INFINITY, -1000, 0, 5}}});
}

}  // namespace
}  // namespace espalier
