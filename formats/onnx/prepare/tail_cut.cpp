#include "formats/onnx/prepare/tail_cut.h"

#include <algorithm>
#include <map>

#include "formats/onnx/tag.h"

namespace espalier::onnx_format {
namespace {

using onnx::NodeProto;

/// What each node is fed by, and what follows from that.
struct Flow {
    explicit Flow(const onnx::GraphProto& file)
        : reads(file.node_size()), computed(file.node_size()) {
        for (const auto& input : file.input()) values.insert(input.name());
        for (const auto& constant : file.initializer()) values.erase(constant.name());
        for (int i = 0; i < file.node_size(); ++i) {
            const NodeProto& node = file.node(i);
            for (const std::string& name : reads_of(node)) {
                if (makers.contains(name)) reads[i].emplace_back(name, makers.at(name));
                if (values.contains(name)) computed[i] = !is_among(node, {"Shape", "Size"});
            }
            for (const std::string& name : node.output()) {
                makers[name] = i;
                if (computed[i]) values.insert(name);
            }
        }
    }

    /// The marked nodes, and all that they feed.
    std::vector<bool> onwards(std::vector<bool> marked) const {
        for (std::size_t i = 0; i < marked.size(); ++i) {
            for (const auto& [name, maker] : reads[i]) marked[i] = marked[i] || marked[maker];
        }
        return marked;
    }

    /// The marked nodes, and all that feed them.
    std::vector<bool> backwards(std::vector<bool> marked) const {
        for (std::size_t i = marked.size(); i-- > 0;) {
            for (const auto& [name, maker] : reads[i]) marked[maker] = marked[maker] || marked[i];
        }
        return marked;
    }

    /// For each node, the tensors that it reads from earlier ones, and those nodes.
    std::vector<std::vector<std::pair<std::string, int>>> reads;
    /// For each node, whether it depends on the values of the inputs, and not just on their shapes.
    std::vector<bool> computed;
    /// The tensors that do.
    std::set<std::string> values;
    std::map<std::string, int> makers;
};

/// A tail that grows backwards.
class GrowingTail {
public:
    GrowingTail(const onnx::GraphProto& file, const Flow& flow)
        : needed(file.node_size()), file_(file), flow_(flow) {
        for (const auto& output : file.output()) {
            if (flow.makers.contains(output.name()))
                need({{output.name(), flow.makers.at(output.name())}});
        }
    }

    /// All that reads the node has been added.
    void add(int node) {
        needed[node] = true;
        for (const std::string& name : file_.node(node).output()) {
            entering_.erase(name);
            bytes_.erase(name);
        }
        need(flow_.reads[node]);
    }

    /// How many tensors lead into it. Unset where it cannot begin.
    std::optional<std::size_t> width() const {
        return entering_.empty() || !bytes_.empty() ? std::nullopt
                                                    : std::optional(entering_.size());
    }

    std::vector<bool> needed;

private:
    void need(std::vector<std::pair<std::string, int>> tensors) {
        while (!tensors.empty()) {
            const auto [name, maker] = tensors.back();
            tensors.pop_back();
            if (needed[maker]) continue;
            if (flow_.computed[maker]) {
                entering_.insert(name);
                if (is_standard(file_.node(maker), "QuantizeLinear")) bytes_.insert(name);
            } else {
                needed[maker] = true;
                tensors.insert(tensors.end(), flow_.reads[maker].begin(), flow_.reads[maker].end());
            }
        }
    }

    const onnx::GraphProto& file_;
    const Flow& flow_;
    std::set<std::string> entering_;
    std::set<std::string> bytes_;
};

bool decides(const NodeProto& node) {
    return selects(node) || is_among(node, {"ArgMax", "ArgMin", "Equal", "Greater",
                                            "GreaterOrEqual", "Less", "LessOrEqual"});
}

}  // namespace

bool selects(const NodeProto& node) {
    const std::string type = lower_case(node.op_type());
    return is_among(node, {"TopK", "NonZero"}) || type == "nonmaxsuppression" ||
           type.find("nms") != std::string::npos;
}

std::vector<bool> find_tail(const onnx::GraphProto& file) {
    const Flow flow(file);
    const int count = file.node_size();
    const auto where = [&](const auto& holds) {
        std::vector<bool> marked(count);
        for (int i = 0; i < count; ++i) marked[i] = flow.computed[i] && holds(file.node(i), i);
        return marked;
    };
    // A median has a TopK of its own, and a tag after it.
    const std::vector<bool> body = flow.backwards(where([&](const NodeProto& node, int) {
        return is_among(node, {"Conv", "ConvTranspose", "Gemm"}) || is_tag(node.doc_string());
    }));
    const std::vector<bool> selecting =
        where([&](const NodeProto& node, int i) { return !body[i] && selects(node); });
    if (std::ranges::count(selecting, true) == 0) return std::vector<bool>(count);
    const std::vector<bool> before = flow.backwards(flow.onwards(selecting));
    const std::vector<bool> certain = flow.onwards(where(
        [&](const NodeProto& node, int i) { return !body[i] && before[i] && decides(node); }));

    std::vector<int> order;
    for (int i = count; i-- > 0;) {
        if (certain[i] && flow.computed[i]) order.push_back(i);
    }
    const std::size_t least = order.size();
    // What has weights, or leads to another output, stays with all that feeds it.
    const std::vector<bool> stays = flow.backwards(where([&](const NodeProto& node, int i) {
        return !certain[i] && (body[i] || !before[i] || is_standard(node, "MatMul"));
    }));
    for (int i = count; i-- > 0;) {
        if (!certain[i] && flow.computed[i] && !stays[i]) order.push_back(i);
    }

    GrowingTail trial(file, flow);
    std::optional<std::size_t> narrowest;
    std::size_t taken = 0;
    for (std::size_t i = 0; i < order.size(); ++i) {
        trial.add(order[i]);
        const std::optional<std::size_t> width = trial.width();
        if (i + 1 < least || !width) continue;
        // A last Transpose only suits what selects, and would cost a copy.
        const bool turns = i == taken && is_standard(file.node(order[i]), "Transpose");
        if (narrowest && (width > narrowest || (width == narrowest && !turns))) continue;
        narrowest = width;
        taken = i + 1;
    }
    if (!narrowest) return std::vector<bool>(count);
    GrowingTail tail(file, flow);
    for (std::size_t i = 0; i < taken; ++i) tail.add(order[i]);
    return tail.needed;
}

}  // namespace espalier::onnx_format
