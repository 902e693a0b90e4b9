#include "runtime/integers/random_network.h"

#include <algorithm>
#include <cmath>

#include "graph/builder.h"
#include "graph/quantization.h"
#include "graph/reference/reference.h"

namespace espalier {
namespace {

class NetworkMaker {
public:
    explicit NetworkMaker(std::uint64_t seed)
        : random_(seed), net_(Shape{from(1, 2), from(1, 21), from(5, 12), from(5, 36)}, seed) {}

    RandomNetwork make() {
        RandomNetwork made{.input = noise(net_.shape(), random_)};
        if (from(0, 9) == 0) net_.add(name(), MedianPool{dilated(window(3))});
        add_weighted();
        for (std::int64_t blocks = from(1, 4); blocks > 0; --blocks)
            from(0, 1) == 0 ? add_weighted() : add_other();
        const std::int64_t ending = from(0, 7);
        if (ending == 0) net_.add(name(), GlobalAveragePool{});
        if (ending == 1 && from(0, 1) == 0)
            net_.add(name(), from(0, 1) == 0 ? Operator{GlobalMaxPool{}} : GlobalMedianPool{});
        if (ending <= 1) net_.linear(name(), from(1, 40));
        if (ending == 3) {
            net_.add(name(), GlobalAveragePool{}).linear(name(), 6 * from(1, 5));
            net_.add(name(), Reshape{{0, -1, 3, 2}});
            conv(from(1, 9), {window(3)});
        }
        if (ending == 2) conv(from(1, 9), {window(3), 1});
        made.graph = rounded(net_.finish(), made.input, ending > 2);
        for (float& value : made.input.values) value *= from(0, 7) == 0 ? 1e3F : 1;
        return made;
    }

private:
    std::int64_t from(std::int64_t low, std::int64_t high) {
        return low + random_.below(high - low + 1);
    }
    std::string name() { return "layer" + std::to_string(++layers_); }
    std::int64_t channels() const { return net_.shape()[1]; }

    /// It fits any input.
    Window window(std::int64_t most, std::int64_t least = 1) {
        Window made = uniform_window(2, 1);
        for (const int axis : {0, 1}) {
            made.kernel[axis] = from(least, most);
            made.stride[axis] = from(0, 3) == 0 ? from(2, 3) : 1;
            made.pad_begin[axis] = from(0, made.kernel[axis] - 1);
            made.pad_end[axis] = made.kernel[axis] - 1 - made.pad_begin[axis];
        }
        return made;
    }

    /// Some of the time.
    Window dilated(Window made) {
        for (const int axis : {0, 1}) {
            made.dilation[axis] = from(0, 2) == 0 ? 2 : 1;
            made.pad_begin[axis] *= made.dilation[axis];
            made.pad_end[axis] *= made.dilation[axis];
        }
        return made;
    }

    void conv(std::int64_t outputs, const Conv& op) {
        net_.conv(name(), outputs, op, from(0, 3) > 0);
        const std::int64_t activation = from(0, 5);
        if (activation == 0) net_.add(name(), Relu{});
        if (activation == 1) net_.add(name(), Unary{Unary::clip, -0.1F, 0.3F});
        if (activation != 2) return;
        const std::string sum = net_.source();
        const std::string gate = name();
        net_.add(gate, Unary{Unary::sigmoid}).join(name(), Binary{Binary::mul}, {sum, gate});
    }

    void add_weighted() {
        const Conv point{uniform_window(2, 1)};
        const std::string before = net_.source();
        const std::int64_t inputs = channels();
        std::int64_t groups = from(1, inputs);
        while (inputs % groups != 0) --groups;
        switch (from(0, 7)) {
            case 0:
                return conv(from(1, 40), {window(5)});
            case 1:
                return conv(groups * from(1, 8), {window(3), groups});
            case 2:
                conv(from(0, 3) == 0 ? from(300, 700) : from(1, 40), point);
                return conv(from(1, 20), point);
            case 3:
            case 4:
                conv(inputs, {uniform_window(2, 3, from(1, 2), from(1, 2)), inputs});
                if (from(0, 2) > 0) conv(from(1, 40), point);
                return;
            case 5:
                net_.deconv(name(), groups * from(1, 2),
                            {from(0, 1) == 0 ? uniform_window(2, 4, 2, 1)
                                             : uniform_window(2, from(1, 3), 2),
                             groups,
                             {0, from(0, 1)}});
                return;
            default: {
                const std::int64_t side = 2 * from(0, 1) + 1;
                const std::int64_t dilation = from(1, 2);
                conv(inputs, {uniform_window(2, side, 1, side / 2 * dilation, dilation)});
                const std::string sum = net_.source();
                net_.join(name(), Binary{},
                          from(0, 1) == 0 ? std::vector{before, sum} : std::vector{sum, before});
                if (from(0, 1) == 0) net_.add(name(), Relu{});
            }
        }
    }

    /// A mean of each channel, or one channel, is added to all.
    void add_broadcast() {
        const std::string before = net_.source();
        if (from(0, 1) == 0) {
            net_.add(name(), GlobalAveragePool{});
        } else {
            conv(1, {uniform_window(2, 1)});
        }
        std::vector terms{before, net_.source()};
        if (from(0, 1) == 0) std::swap(terms[0], terms[1]);
        net_.join(name(), Binary{}, terms);
    }

    void add_other() {
        const std::string before = net_.source();
        const std::int64_t way = from(-5, 6);
        if (way == -5) net_.add(name(), MedianPool{dilated(window(19, 16))});
        if (way == -4) add_broadcast();
        if (way == -3) net_.add(name(), AveragePool{dilated(window(4)), from(0, 1) == 0});
        if (way == -2)
            net_.add(name(), Resize{{1, 1, random_.uniform(1, 2), random_.uniform(1, 2)},
                                    {},
                                    Resize::linear,
                                    static_cast<Resize::Coordinates>(from(0, 3))});
        if (way == -1)
            net_.add(name(), MedianPool{dilated(window(7)),
                                        from(0, 1) == 0 ? Border::zero : Border::replicate});
        if (way == 0) net_.add(name(), MaxPool{dilated(window(3))});
        if (way == 1) net_.add(name(), MedianPool{uniform_window(2, 3, 1, 1)});
        if (way == 2) net_.add(name(), Resize{{1, 1, 1, 2}});
        if (way == 3) net_.add(name(), Pad{{0, 0, from(0, 2), 1}, {0, 0, 1, from(0, 2)}});
        if (way == 4) net_.add(name(), Slice{{{1, from(0, channels() - 1), channels()}}});
        if (way < 5) return;
        conv(way == 5 ? from(1, 12) : channels(), {uniform_window(2, 1)});
        if (way == 6) net_.add(name(), Unary{Unary::hard_swish});
        const std::string other = net_.source();
        net_.join(name(), way == 5 ? Operator{Concat{}} : Binary{}, {other, before});
    }

    void make_bytes(Graph& graph, const Node& layer) {
        Tensor& weight = graph.constants.at(weight_name(layer));
        const std::int64_t style = from(0, 5);
        const std::int64_t block = std::array{1, 2, 4}[from(0, 2)];
        const std::int64_t live_tenths = std::array{10, 10, 5, 3, 1}[from(0, 4)];
        const std::int64_t size = std::ssize(weight.values) / weight.shape[0];
        const std::int64_t taps = plane_size(weight.shape);
        const auto* transposed = std::get_if<ConvTranspose>(&layer.op);
        std::vector<float>& scales = graph.scales[weight_name(layer)];
        scales.resize(transposed != nullptr && transposed->groups > 1 ? 1 : weight.shape[0]);
        for (float& scale : scales)
            scale = random_.uniform(0.5F, 1) / 64 / std::sqrt(static_cast<float>(size));
        const Random blocks = random_.branch(from(0, 1000));
        for (std::int64_t i = 0; i < std::ssize(weight.values); ++i) {
            const std::int64_t m = i / size;
            const std::int64_t level = style == 0 ? (m % 3 == 0   ? -128
                                                     : m % 3 == 1 ? 127
                                                                  : from(0, 1) * 255 - 128)
                                       : style == 1
                                           ? from(0, 255) - (m % scales.size() % 2 == 0 ? 255 : 20)
                                       : style == 2 ? from(-127, 127)
                                                    : from(-64, 64);
            const bool live =
                size <= 9 ||
                blocks.branch(m / block * size + i % size / taps / 4 * taps + i % taps).below(10) <
                    live_tenths;
            weight.values[i] = static_cast<float>(live ? level : 0) * scales[m % scales.size()];
        }
    }

    ByteGrid grid_for(const Tensor& tensor) {
        const auto [least, most] = std::ranges::minmax(tensor.values);
        const float low = std::min(least, 0.0F);
        const float scale = (std::max(most, 1e-3F) - low) / 255;
        return {scale * random_.uniform(0.7F, 1.1F), static_cast<int>(-low / scale)};
    }

    /// With a rounding after each layer, but for some that a clamp follows.
    Graph rounded(Graph graph, const Tensor& input, bool rounds_output) {
        const Graph plain = graph;
        std::map<std::string, Tensor> values{{"input", input}};
        std::map<std::string, std::string> names;
        graph.nodes.clear();
        const auto round = [&](const std::string& tensor) {
            const std::string& made = names[tensor] = tensor + ".int8";
            graph.nodes.push_back({made, grid_for(values.at(tensor)).rounding(), {tensor}, {made}});
            values[made] = run_reference(graph.nodes.back().op, {&values.at(tensor)});
        };
        round("input");
        for (Node node : plain.nodes) {
            if (has_weights(node)) make_bytes(graph, node);
            std::vector<const Tensor*> operands;
            for (std::string& name : node.inputs) {
                if (names.contains(name)) name = names.at(name);
                operands.push_back(values.contains(name) ? &values.at(name)
                                                         : &graph.constants.at(name));
            }
            const std::string& made = node.outputs[0];
            values[made] = run_reference(node.op, operands);
            graph.nodes.push_back(node);
            const Node* next = sole_reader(plain, made);
            const bool may_wait = keeps_values(node) || (next != nullptr && clamp_of(*next));
            if (is_output(plain, made) ? rounds_output : !may_wait || from(0, 2) == 0) round(made);
        }
        graph.outputs = graph.nodes.back().outputs;
        return graph;
    }

    Random random_;
    GraphBuilder net_;
    int layers_ = 0;
};

}  // namespace

RandomNetwork random_int8_network(std::uint64_t seed) {
    return NetworkMaker(seed).make();
}

}  // namespace espalier
