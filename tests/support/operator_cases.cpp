#include "tests/support/operator_cases.h"

#include <fmt/core.h>
#include <algorithm>
#include <bit>
#include <limits>

namespace espalier {
namespace {

/// Values are this far apart, and half as far from any kink, which lies on a multiple of it.
float spacing(const std::vector<Shape>& shapes) {
    const Shape& shape = *std::ranges::max_element(shapes, {}, element_count);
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

struct Cases {
    std::vector<OperatorCase> all;

    void add(const std::vector<OperatorCase>& more, std::optional<float> step = std::nullopt) {
        for (const OperatorCase& each : more) all.emplace_back(each).step = step;
    }
    void add_forward(const std::vector<OperatorCase>& more) {
        for (const OperatorCase& each : more) all.emplace_back(each).checks_gradient = false;
    }
};

void add_activations(Cases& cases) {
    for (const Unary& op : unary_operators)
        cases.add({{op,
                    {{3, 2, 5, 17}},
                    op.function == Unary::sqrt || op.function == Unary::log ? 5.0F : 0}});
}

void add_arithmetic(Cases& cases) {
    const std::vector<std::vector<Shape>> pairs{{{2, 3, 19}, {2, 3, 19}},
                                                {{2, 3, 2, 9}, {3, 1, 1}},
                                                {{2, 1, 1, 5}, {1, 3, 4, 1}},
                                                {{3, 2}, {2, 4, 3, 2}},
                                                {{3, 17}, {}},
                                                {{2, 5, 3, 3}, {2, 5, 1, 1}}};
    for (const auto function : {Binary::add, Binary::sub, Binary::mul, Binary::div, Binary::min,
                                Binary::max, Binary::prelu}) {
        for (const std::vector<Shape>& shapes : pairs)
            cases.add({{Binary{function}, shapes, function == Binary::div ? 5.0F : 0}});
    }
    cases.add({{Binary{Binary::pow}, {{2, 3, 3}, {3, 1}}, 2}}, 0x1p-8F);
}

void add_reductions(Cases& cases) {
    const Shape shape{3, 2, 5, 17};
    for (const std::int64_t axis : {0, 1, 2, -1}) {
        cases.add({{Softmax{axis}, {shape}}, {Softmax{axis, true}, {shape}}}, 0x1p-6F);
        cases.add_forward({{ArgMax{axis}, {shape}}, {ArgMax{axis, false}, {shape}}});
    }
    for (const Shape& axes :
         {Shape{0}, Shape{1}, Shape{2, 3}, Shape{1, 3}, Shape{0, 2}, Shape{0, 1, 2, 3}}) {
        for (const bool keep : {true, false}) {
            cases.add({{Reduce{axes, keep}, {shape}}, {Reduce{axes, keep, Reduce::sum}, {shape}}},
                      0.5F);
            cases.add({{Reduce{axes, keep, Reduce::max}, {shape}}});
        }
    }
    cases.add({{GlobalAveragePool{}, {shape}},
               {GlobalAveragePool{}, {{9, 2, 3}}},
               {Reduce{{1}}, {{3, 1, 2}}}},
              0.5F);
    cases.add({{GlobalMedianPool{}, {shape}}, {GlobalMedianPool{Ties::spread}, {{7, 3, 2}}}});
    cases.add({{GlobalMaxPool{}, {shape}}, {GlobalMaxPool{}, {{7, 3, 2}}}, {Softmax{0}, {{5}}}});
}

void add_products(Cases& cases) {
    cases.add({{MatMul{}, {{2, 3, 9, 5}, {2, 3, 5, 19}}},
               {MatMul{}, {{2, 3, 5}, {2, 5, 35}}},
               {MatMul{}, {{7, 3}, {3, 17}}},
               {MatMul{}, {{2, 1, 3, 4}, {3, 4, 2}}},
               {MatMul{}, {{3, 4}, {2, 2, 4, 1}}},
               {MatMul{}, {{2, 1, 1}, {1, 1}}}},
              0.5F);
}

void add_norms(Cases& cases) {
    cases.add({{LayerNorm{}, {{2, 3, 2, 19}, {19}, {19}}},
               {LayerNorm{2, 0.5F}, {{2, 3, 4, 17}, {4, 17}, {4, 17}}},
               {LayerNorm{1}, {{3, 2, 5}, {2, 5}, {2, 5}}},
               {LayerNorm{}, {{3, 21}, {21}, {21}}},
               {InstanceNorm{}, {{2, 3, 5, 15}, {3}, {3}}},
               {InstanceNorm{}, {{1, 2, 7}, {2}, {2}}}},
              0x1p-5F);
    // A norm of so few values curves more, and so needs a finer step.
    cases.add({{LayerNorm{0}, {{2, 3}, {2, 3}, {2, 3}}}}, 0x1p-7F);
}

void add_moves(Cases& cases) {
    const Shape shape{2, 4, 3, 17};
    constexpr std::int64_t far = std::numeric_limits<std::int64_t>::max();
    cases.add({{Reshape{{0, -1, 2}}, {shape}},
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
               {SpaceToDepth{2}, {{2, 3, 4, 18}}},
               {Gather{1, {3, 0, 0, -1, 1}}, {shape}},
               {Gather{3, {16, 2}}, {shape}},
               {Gather{0, {1}}, {shape}},
               {Expand{{1, 3, 1, 17}}, {{2, 1, 3, 1}}},
               {Expand{{2, 4, 1}}, {{1, 4, 19}}},
               {Concat{1}, {shape, {2, 1, 3, 17}, shape}},
               {Concat{0}, {{1, 3, 5}, {2, 3, 5}}},
               {Concat{-1}, {shape, {2, 4, 3, 2}}}},
              0.5F);
}

void add_pads_and_resizes(Cases& cases) {
    const Shape shape{2, 3, 4, 17};
    for (const Border border : {Border::zero, Border::reflect, Border::replicate})
        cases.add({{Pad{{0, 1, 5, -2}, {1, 0, 1, 3}, border, 1.5F}, {shape}}}, 0.5F);
    for (const auto mode : {Resize::nearest, Resize::linear}) {
        cases.add({{Resize{{1, 1, 2, 2}, {}, mode}, {shape}},
                   {Resize{{}, {0, 0, 7, 6}, mode, Resize::align_corners}, {shape}},
                   {Resize{{1, 1, 1, 1}, {}, mode}, {shape}}},
                  0.5F);
    }
}

void add_transposed_convolutions(Cases& cases) {
    const Window doubling = uniform_window(2, 3, 2, 1);
    cases.add(
        {{ConvTranspose{doubling, 1, {1, 0}}, {{2, 3, 4, 9}, {5, 3, 3, 3}, {5}}},
         {ConvTranspose{doubling, 2, {0, 1}}, {{2, 6, 4, 9}, {10, 3, 3, 3}}},
         {ConvTranspose{doubling, 3, {1, 1}}, {{2, 3, 4, 19}, {3, 1, 3, 3}, {3}}},
         {ConvTranspose{uniform_window(2, 3, 1, 1), 1, {0, 0}}, {{3, 5, 7, 7}, {6, 5, 3, 3}, {6}}},
         {ConvTranspose{{{5}, {3}, {1}, {1}, {2}}, 1, {2}}, {{3, 6, 23}, {2, 6, 5}}}},
        0.5F);
}

void add_windows_with_three_axes(Cases& cases) {
    const Window window{{2, 3, 3}, {2, 1, 1}, {2, 1, 1}, {1, 1, 1}, {2, 1, 1}};
    cases.add({{Conv{window, 2}, {{2, 4, 5, 3, 7}, {10, 2, 2, 3, 3}, {10}}},
               {Conv{{{1, 3, 3}, {1, 1, 1}, {1, 1, 1}, {0, 1, 1}, {0, 1, 1}}},
                {{2, 5, 3, 3, 7}, {5, 5, 1, 3, 3}}},
               {ConvTranspose{window, 1, {1, 0, 0}}, {{2, 5, 2, 3, 7}, {3, 5, 2, 3, 3}, {3}}}},
              0.5F);

    Window pooled{{3, 2, 2}, {2, 1, 2}, {1, 2, 1}, {1, 1, 0}, {1, 0, 1}};
    const Shape shape{2, 1, 4, 4, 7};
    cases.add({{MedianPool{pooled, Border::reflect}, {shape}},
               {MedianPool{pooled, Border::zero, Ties::spread}, {shape}}});
    pooled.ceil_mode = true;
    cases.add({{MaxPool{pooled}, {shape}},
               {AveragePool{pooled}, {shape}},
               {AveragePool{pooled, true}, {shape}}});
}

/// tests/kernels_cl and the learner's tests have many more of these, with their gradients.
void add_layers(Cases& cases) {
    const Shape shape{2, 3, 5, 19};
    const Window same = uniform_window(2, 3, 1, 1);
    const Window halving = uniform_window(2, 3, 2, 1);
    cases.add_forward({{Conv{same}, {shape, {7, 3, 3, 3}, {7}}},
                       {Conv{same, 3}, {shape, {3, 1, 3, 3}}},
                       {Linear{}, {{1, 37}, {7, 37}, {7}}},
                       {Linear{}, {{19, 5}, {7, 5}}},
                       {BatchNorm{}, {shape, {3}, {3}, {3}, {3}}, 1},
                       {MaxPool{halving}, {shape}},
                       {AveragePool{halving}, {shape}},
                       {MedianPool{halving}, {shape}},
                       {Relu{}, {shape}},
                       {Unary{Unary::quantize, 0.25F, -8}, {shape}},
                       {Identity{}, {shape}},
                       {Dropout{}, {shape}}});
}

}  // namespace

const std::vector<Unary> unary_operators{{Unary::leaky_relu, 0.125F},
                                         {Unary::clip, -1, 2},
                                         {Unary::sigmoid},
                                         {Unary::hard_sigmoid, 0.25F, 0.5F},
                                         {Unary::hard_swish},
                                         {Unary::tanh},
                                         {Unary::exp},
                                         {Unary::sqrt},
                                         {Unary::erf},
                                         {Unary::gelu},
                                         {Unary::softplus},
                                         {Unary::mish},
                                         {Unary::elu, 0.5F},
                                         {Unary::log},
                                         {Unary::abs},
                                         {Unary::sin},
                                         {Unary::cos}};

std::string OperatorCase::label() const {
    return fmt::format("{} of {}", type_name(op), format_shape(shapes[0]));
}

std::vector<Tensor> OperatorCase::values(Random& random) const {
    const float gap = spacing(shapes);
    std::vector<Tensor> all;
    for (const Shape& shape : shapes) {
        const float apart = static_cast<float>(all.size()) * gap / 4;
        all.push_back(distinct_values(shape, gap, shift + apart, random));
    }
    return all;
}

float OperatorCase::gradient_step() const {
    return step.value_or(spacing(shapes) / 8);
}

std::vector<OperatorCase> operator_cases() {
    Cases cases;
    add_activations(cases);
    add_arithmetic(cases);
    add_reductions(cases);
    add_products(cases);
    add_norms(cases);
    add_moves(cases);
    add_pads_and_resizes(cases);
    add_transposed_convolutions(cases);
    add_windows_with_three_axes(cases);
    add_layers(cases);
    return cases.all;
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

}  // namespace espalier
