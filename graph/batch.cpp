#include "graph/batch.h"

#include <algorithm>
#include <optional>

#include "base/error.h"
#include "graph/operators/axes.h"
#include "graph/shapes.h"

namespace espalier {
namespace {

constexpr const char* held_batch_key = "espalier.fixed_batch";

/// Where a tensor has its samples. A reshape may merge them with other axes: they then come
/// `rounds` times over on the one axis.
struct SampleAxis {
    std::size_t axis = 0;
    std::int64_t rounds = 1;
    bool operator==(const SampleAxis&) const = default;
};

std::int64_t count_before(const Shape& shape, std::size_t axis) {
    return element_count({shape.begin(), shape.begin() + static_cast<std::ptrdiff_t>(axis)});
}

/// Whether an operator lets one position on `axis` affect another.
struct WorksAlong {
    std::size_t axis;
    std::size_t rank;

    bool names(std::int64_t named) const { return axis_index(named, rank) == axis; }

    bool slides(const Window& window) const {
        const std::size_t i = axis - 2;
        return window.kernel[i] > 1 || window.stride[i] > 1 || window.pad_begin[i] > 0 ||
               window.pad_end[i] > 0;
    }

    bool operator()(const OneOf<Conv, ConvTranspose> auto& op) const {
        return axis == 1 || (axis > 1 && slides(op.window));
    }
    bool operator()(const Pooling auto& op) const { return axis > 1 && slides(op.window); }
    bool operator()(const GlobalPooling auto&) const { return axis > 1; }
    bool operator()(const OneOf<Linear, BatchNorm> auto&) const { return axis == 1; }
    bool operator()(const OneOf<DepthToSpace, SpaceToDepth, InstanceNorm> auto&) const {
        return axis > 0;
    }
    bool operator()(const LayerNorm& op) const { return axis >= axis_index(op.axis, rank); }
    bool operator()(const MatMul&) const { return axis + 2 >= rank; }
    bool operator()(const Expand& op) const { return op.shape[axis] != 1; }
    bool operator()(const OneOf<Softmax, ArgMax, Concat, Gather> auto& op) const {
        return names(op.axis);
    }
    bool operator()(const Reduce& op) const { return axis_flags(op.axes, rank)[axis]; }
    bool operator()(const Pad& op) const { return op.begin[axis] != 0 || op.end[axis] != 0; }

    bool operator()(const Resize& op) const {
        return op.scales.empty() ? op.sizes[axis] != 0 : op.scales[axis] != 1;
    }

    bool operator()(const Slice& op) const {
        return std::ranges::any_of(op.ranges, [&](const SliceRange& range) {
            return names(range.axis) &&
                   (range.start != 0 || range.step != 1 || range.end < max_tensor_elements);
        });
    }

    bool operator()(const Reshaping auto&) const { return false; }
    bool operator()(const OneOf<Relu, Unary, Binary, Dropout, Transpose> auto&) const {
        return false;
    }
};

/// Follows the samples through a graph, by comparing its shapes with those at twice the batch.
class SampleTrace {
public:
    SampleTrace(const Graph& graph, const std::vector<Shape>& inputs) {
        for (const auto& [name, tensor] : graph.constants)
            tensors_[name] = {tensor.shape, tensor.shape};
        for (std::size_t i = 0; i < inputs.size(); ++i) {
            Traced& input = tensors_[graph.inputs[i].name] = {inputs[i], inputs[i]};
            if (inputs[i].size() < 2) continue;
            if (batch_ == 0) batch_ = inputs[i][0];
            if (inputs[i][0] != batch_) continue;
            input.doubled[0] *= 2;
            input.samples.emplace();
        }
        const auto found =
            std::ranges::find_if(graph.nodes, [&](const Node& node) { return !follow(node); });
        mixer_ = found == graph.nodes.end() ? nullptr : &*found;
    }

    /// The first layer that does not keep them apart, if any.
    const Node* mixer() const { return mixer_; }

    bool come_first_in(const std::string& tensor) const {
        return tensors_.at(tensor).samples == SampleAxis{};
    }

private:
    struct Traced {
        Shape own;
        Shape doubled;
        /// Unset if its size does not follow the batch's.
        std::optional<SampleAxis> samples = std::nullopt;
    };

    Shape shape_of(const Node& node, Shape Traced::*which) const {
        std::vector<Shape> inputs;
        inputs.reserve(node.inputs.size());
        for (const std::string& name : node.inputs) inputs.push_back(tensors_.at(name).*which);
        return output_shape(node.op, inputs);
    }

    /// Where the samples of `input` are in the node's `output`; unset if they do not stay apart.
    std::optional<SampleAxis> carried(const Node& node, const Traced& input,
                                      const Traced& output) const {
        const auto [axis, rounds] = *input.samples;
        if (std::visit(WorksAlong{axis, input.own.size()}, node.op)) return std::nullopt;
        const auto grown = static_cast<std::size_t>(
            std::ranges::mismatch(output.own, output.doubled).in1 - output.own.begin());
        if (grown == output.own.size()) return std::nullopt;
        Shape expected = output.own;
        expected[grown] *= 2;
        if (output.doubled != expected) return std::nullopt;
        if (!reshapes(node.op)) return SampleAxis{grown, rounds};

        const std::int64_t outer = count_before(input.own, axis) * rounds;
        const std::int64_t before = count_before(output.own, grown);
        if (outer % before != 0 || output.own[grown] % (outer / before * batch_) != 0)
            return std::nullopt;
        return SampleAxis{grown, outer / before};
    }

    bool follow(const Node& node) {
        Traced output{shape_of(node, &Traced::own), {}};
        try {
            output.doubled = shape_of(node, &Traced::doubled);
        } catch (const InputError&) {
            return false;
        }
        for (const std::string& name : node.inputs) {
            const Traced& input = tensors_.at(name);
            if (!input.samples) continue;
            const std::optional<SampleAxis> samples = carried(node, input, output);
            if (!samples || (output.samples && output.samples != samples)) return false;
            output.samples = samples;
        }
        tensors_[node.outputs[0]] = std::move(output);
        return true;
    }

    std::int64_t batch_ = 0;
    std::map<std::string, Traced> tensors_;
    const Node* mixer_ = nullptr;
};

}  // namespace

bool keeps_samples_in_order(const Graph& graph, const std::vector<Shape>& inputs) {
    const SampleTrace trace(graph, inputs);
    return trace.mixer() == nullptr &&
           std::ranges::all_of(graph.outputs,
                               [&](const std::string& name) { return trace.come_first_in(name); });
}

bool hold_batch_if_mixed(Graph& graph) {
    if (SampleTrace(graph, workable_input_shapes(graph)).mixer() == nullptr) return false;
    graph.metadata[held_batch_key] = "true";
    return true;
}

void check_held_batch(const Graph& graph, const std::vector<Shape>& inputs) {
    if (!graph.metadata.contains(held_batch_key)) return;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
        const Shape& own = graph.inputs[i].shape;
        if (own.size() < 2 || own[0] == free_size || inputs[i][0] == own[0]) continue;
        // The layer may have been cut off since.
        const Node* mixer = SampleTrace(graph, workable_input_shapes(graph)).mixer();
        if (mixer == nullptr) return;
        throw InputError(
            "{0} does not keep the samples of a batch apart, so the model takes only the batch of "
            "{1} that it was made with, and not {2}\n"
            "  give it {1} at a time; {3}",
            place_of(*mixer), own[0], inputs[i][0],
            own[0] == 1 ? "to train it, set batch: 1, and accumulate for more"
                        : "to train, score or quantize it, export it again at a batch of 1");
    }
}

}  // namespace espalier
