#include "boards/runner/selftest_cases.h"

#include <fmt/core.h>

#include <numeric>
#include <span>

#include "graph/builder.h"
#include "graph/reference/halves.h"
#include "runtime/integers/random_network.h"

namespace espalier {
namespace {

class CaseList {
public:
    std::vector<SelftestCase> finish() && {
        add_known_answers();
        add_convolutions();
        add_fused_layers();
        add_pools();
        add_other_operators();
        add_halves();
        add_int8_networks();
        return std::move(cases_);
    }

private:
    static GraphBuilder on(const Shape& input) { return {input, 1}; }

    SelftestCase& add(std::string name, const GraphBuilder& builder) {
        Graph graph = builder.finish();
        std::vector inputs{noise(graph.inputs[0].shape, random_)};
        return cases_.emplace_back(
            SelftestCase{std::move(name), std::move(graph), std::move(inputs)});
    }

    /// Dense, and then on each sparse kernel with two thirds of the weights zero.
    void add_on_each_kernel(std::string_view name, const GraphBuilder& builder) {
        add(std::string(name), builder);
        for (const ConvKernel kernel : {ConvKernel::sparse, ConvKernel::sparse_block4}) {
            SelftestCase& test = add(fmt::format("{}, pruned", name), builder);
            test.schedule = {kernel};
            for (float& weight : test.graph.constants.at("conv.weight").values)
                weight *= random_.below(3) == 0 ? 1 : 0;
        }
    }

    /// Flipped, a 3x2x2 filter whose only 1 is at [1, 0, 0] picks element 7 of an input of its own
    /// size; at [2, 0, 0], element 3.
    void add_known_answers() {
        for (const auto& [depth, answer] : {std::pair{1, 7.0F}, std::pair{2, 3.0F}}) {
            Window window = uniform_window(3, 2);
            window.kernel[0] = 3;
            GraphBuilder builder = on({1, 1, 3, 2, 2});
            std::vector<float>& weights =
                builder.conv("conv", 1, {window}, false).constant(0).values;
            weights.assign(12, 0);
            weights.rbegin()[4 * depth] = 1;
            SelftestCase& test =
                add(fmt::format("a flipped 3-D filter that gives {}", answer), builder);
            std::iota(test.inputs[0].values.begin(), test.inputs[0].values.end(), 0.0F);
            test.known = Tensor{{1, 1, 1, 1, 1}, {answer}};
        }
    }

    void add_convolutions() {
        const auto conv = [&](std::string_view name, const Shape& input, const Conv& op) {
            add_on_each_kernel(name, on(input).conv("conv", 7 * op.groups, op));
        };
        conv("an input as large as the filter", {1, 3, 3, 3}, {uniform_window(2, 3)});
        conv("odd tails", {3, 5, 7, 17}, {uniform_window(2, 3, 1, 1)});
        conv("one pixel in padding", {1, 1, 1, 1}, {uniform_window(2, 3, 1, 1)});
        conv("one column, in groups", {2, 6, 19, 1}, {uniform_window(2, 3, 1, 1), 2});
        add_on_each_kernel("many channels and work-groups",
                           on({1, 67, 13, 33}).conv("conv", 67, {uniform_window(2, 3, 1, 1)}));
        add("large tiles of Winograd's",
            on({2, 19, 21, 22}).conv("conv", 31, {uniform_window(2, 3, 1, 1)}));
        add("dilated tiles of Winograd's",
            on({1, 32, 15, 23}).conv("conv", 32, {uniform_window(2, 3, 1, 2, 2)}));
        add("sums that work-items share, on a GPU",
            on({1, 19, 5, 7}).conv("conv", 7, {uniform_window(2, 3, 1, 1)}))
            .schedule = {.work_group = WorkGroup{16, 4}};
        conv("stride and dilation", {2, 3, 11, 35}, {uniform_window(2, 3, 2, 1, 2)});
        conv("1x1", {3, 19, 5, 7}, {uniform_window(2, 1)});
        add("1-D", on({2, 3, 65}).conv("conv", 7, {uniform_window(1, 5, 1, 2)}));
        add("3-D", on({2, 2, 5, 4, 9}).conv("conv", 7, {uniform_window(3, 3, 1, 1)}));
        add("one sample", on({1, 67}).linear("linear", 13));
        add("sizes of 1", on({1, 1}).linear("linear", 1));
        add("a batch", on({17, 21}).linear("linear", 13));
        add("depthwise", on({2, 11, 7, 17}).conv("conv", 11, {uniform_window(2, 3, 1, 1), 11}));
        add("depthwise, strided",
            on({2, 11, 7, 37}).conv("conv", 11, {uniform_window(2, 3, 2, 1), 11}));
        const Window doubling = uniform_window(2, 4, 2, 1);
        add("transposed", on({2, 3, 3, 9}).deconv("deconv", 5, {doubling, 1, {0, 0}}));
        add("transposed depthwise", on({2, 3, 3, 17}).deconv("deconv", 3, {doubling, 3, {0, 0}}));
    }

    void add_fused_layers() {
        const Conv same{uniform_window(2, 3, 1, 1)};
        const Shape input{2, 7, 9, 19};
        add_on_each_kernel("with a residual and a ReLU",
                           on(input)
                               .conv("conv", 7, same)
                               .join("sum", Binary{}, {"conv", "input"})
                               .add("relu", Relu{}));
        add_on_each_kernel("with a PReLU", on(input).conv("conv", 7, same).prelu("prelu"));
        add_on_each_kernel("depthwise, a clip, 1x1 and a pool",
                           on(input)
                               .conv("depthwise", 7, {same.window, 7})
                               .add("clip", Unary{Unary::clip, 0, 0.25F})
                               .conv("conv", 7, {uniform_window(2, 1)})
                               .add("pool", MaxPool{uniform_window(2, 2, 2)}));
    }

    void add_pools() {
        const Window window = uniform_window(2, 3, 2, 1);
        for (const Operator& op : {Operator{MaxPool{window}}, Operator{AveragePool{window}},
                                   Operator{MedianPool{window}}, Operator{GlobalAveragePool{}},
                                   Operator{GlobalMaxPool{}}, Operator{GlobalMedianPool{}}}) {
            add("odd tails", on({2, 3, 7, 37}).add("pool", op));
            add("one pixel", on({1, 1, 1, 1}).add("pool", op));
        }
        add("rows that share their work",
            on({1, 2, 9, 21}).add("pool", MedianPool{uniform_window(2, 5, 1, 2)}));
        add("a long network",
            on({1, 2, 9, 21}).add("pool", MedianPool{uniform_window(2, 7, 1, 3)}));
        add("a large window",
            on({1, 2, 19, 37}).add("pool", MedianPool{uniform_window(2, 11, 1, 5)}));
        add("a larger one",
            on({1, 1, 19, 37}).add("pool", MedianPool{uniform_window(2, 15, 1, 7)}));
    }

    void add_other_operators() {
        const Shape input{3, 5, 3, 17};
        const std::vector<Operator> operators{Relu{},
                                              Unary{Unary::leaky_relu, 0.1F},
                                              Unary{Unary::clip, -0.5F, 0.25F},
                                              Unary{Unary::sigmoid},
                                              Unary{Unary::hard_sigmoid, 2, 0.5F},
                                              Unary{Unary::hard_swish},
                                              Unary{Unary::tanh},
                                              Unary{Unary::exp},
                                              Unary{Unary::quantize, 0x1p-8F, -128},
                                              Softmax{1},
                                              Softmax{-1, true},
                                              Unary{Unary::erf},
                                              Unary{Unary::gelu},
                                              Unary{Unary::softplus},
                                              Unary{Unary::mish},
                                              Unary{Unary::elu, 0.5F},
                                              Unary{Unary::abs},
                                              Unary{Unary::sin},
                                              Unary{Unary::cos},
                                              Reduce{{1}},
                                              Reduce{{1, 3}, false, Reduce::sum},
                                              Reduce{{2}, true, Reduce::max},
                                              Gather{3, {16, 0, -2, 0}},
                                              ArgMax{1},
                                              ArgMax{3},
                                              Flatten{},
                                              Transpose{{0, 3, 1, 2}},
                                              Slice{{{3, 1, 16, 2}}},
                                              Pad{{0, 0, 1, 2}, {0, 0, 2, 1}, Border::reflect},
                                              Resize{{1, 1, 2, 2}, {}, Resize::linear}};
        for (const Operator& op : operators) add("odd tails", on(input).add("layer", op));
        add("odd tails", on(input).batch_norm("norm"));
        add("odd tails", on({2, 3, 4, 18}).add("layer", SpaceToDepth{2}));
        add("odd tails", on({2, 3, 1, 17}).add("layer", Expand{{1, 1, 5, 1}}));
        add("then Log", on(input).add("exp", Unary{Unary::exp}).add("layer", Unary{Unary::log}));
        add("odd tails", on({2, 3, 19, 5})
                             .add("turned", Transpose{{0, 1, 3, 2}})
                             .join("layer", MatMul{}, {"input", "turned"}));
        add("odd tails", on(input).sample_norm("norm", LayerNorm{}));
        add("a batch of rows", on({3, 77}).sample_norm("norm", LayerNorm{}));
        add("odd tails", on(input).sample_norm("norm", InstanceNorm{}));
        add("odd tails", on(input).join("layer", Concat{}, {"input", "input"}));
        for (const auto function : {Binary::add, Binary::sub, Binary::mul, Binary::div, Binary::min,
                                    Binary::max, Binary::pow}) {
            add(fmt::format("then {}, broadcast", Binary::types.of(function)),
                on(input)
                    .add("exp", Unary{Unary::exp})
                    .add("root", Unary{Unary::sqrt})
                    .add("mean", GlobalAveragePool{})
                    .join("layer", Binary{function}, {"exp", "mean"}));
        }
    }

    /// The input is small, so that products which a device flushed would show.
    void add_halves() {
        const Conv same{uniform_window(2, 3, 1, 1)};
        const std::size_t first = cases_.size();
        add_on_each_kernel("in halves, on a GPU",
                           on({2, 7, 9, 19})
                               .conv("first", 19, same, false)
                               .conv("depthwise", 19, {same.window, 19}, false)
                               .add("pool", MaxPool{uniform_window(2, 2, 2)})
                               .conv("conv", 21, same, false));
        for (SelftestCase& test : std::span(cases_).subspan(first)) {
            test.graph.metadata[halves_key] = "1";
            for (float& value : test.inputs[0].values) value /= 16;
        }
    }

    void add_int8_networks() {
        constexpr int first_with_max_pool = 19;
        for (int seed = 0; seed < 60; ++seed) {
            auto [graph, input] = random_int8_network(seed);
            cases_.push_back({.name = fmt::format("int8 network {}", seed),
                              .graph = std::move(graph),
                              .inputs = {std::move(input)},
                              .exact = true,
                              .only_native = seed > 5 && seed != first_with_max_pool});
        }
    }

    std::vector<SelftestCase> cases_;
    Random random_{1};
};

}  // namespace

std::vector<SelftestCase> selftest_cases() {
    return CaseList().finish();
}

}  // namespace espalier
