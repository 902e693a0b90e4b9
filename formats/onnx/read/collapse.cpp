#include "formats/onnx/read/collapse.h"

#include <algorithm>

#include "formats/onnx/limits.h"

namespace espalier::onnx_format {
namespace {

using onnx::AttributeProto;
using onnx::NodeProto;

bool has_attributes_of(const NodeProto& node, const Step& step) {
    std::map<std::string_view, Step::Attribute> attributes;
    for (const AttributeProto& attribute : node.attribute()) {
        if (attribute.type() == AttributeProto::INT) attributes[attribute.name()] = attribute.i();
        if (attribute.type() == AttributeProto::STRING)
            attributes[attribute.name()] = attribute.s();
    }
    return node.attribute_size() == std::ssize(attributes) && attributes == step.attributes;
}

/// Walks back from the tagged node, pairing each step with a node and each argument with a name.
class Match {
public:
    Match(const Expansion& steps, const NodeProto& last, const Wiring& wiring,
          const Constants& constants)
        : steps_(steps), wiring_(wiring), constants_(constants), nodes_(steps.size()) {
        nodes_.back() = &last;
    }

    bool holds() {
        for (std::size_t i = steps_.size(); i-- > 0;) {
            if (!is_step(*nodes_[i], steps_[i])) return false;
        }
        return std::all_of(nodes_.begin(), nodes_.end() - 1,
                           [this](const NodeProto* node) { return is_private(*node); });
    }

    const std::vector<const NodeProto*>& nodes() const { return nodes_; }
    const std::vector<std::string>& arguments() const { return arguments_; }

private:
    bool is_step(const NodeProto& node, const Step& step) {
        if (!is_standard(node, step.type) || node.input_size() != std::ssize(step.inputs) ||
            node.output_size() != step.outputs || !has_attributes_of(node, step)) {
            return false;
        }
        for (int i = 0; i < node.input_size(); ++i) {
            const std::string& name = node.input(i);
            ++reads_[name];
            const auto binds = [&](const auto& operand) { return bind(name, operand); };
            if (name.empty() || !std::visit(binds, step.inputs[i])) return false;
        }
        return true;
    }

    bool bind(const std::string& name, const Argument& argument) {
        arguments_.resize(std::max(arguments_.size(), argument.index + 1));
        std::string& bound = arguments_[argument.index];
        if (bound.empty()) bound = name;
        return bound == name;
    }

    bool bind(const std::string& name, const Result& result) {
        const auto maker = wiring_.makers.find(name);
        if (maker == wiring_.makers.end() || maker->second->output(0) != name) return false;
        const NodeProto*& bound = nodes_[result.step];
        if (bound == nullptr) bound = maker->second;
        return bound == maker->second;
    }

    bool bind(const std::string& name, const Literal& literal) const {
        return constants_.equals(name, literal);
    }

    /// Whether nothing outside the expansion reads what the node makes.
    bool is_private(const NodeProto& node) {
        return std::ranges::all_of(node.output(), [this](const std::string& name) {
            const auto reads = wiring_.reads.find(name);
            return reads == wiring_.reads.end() || reads->second == reads_[name];
        });
    }

    const Expansion& steps_;
    const Wiring& wiring_;
    const Constants& constants_;
    std::vector<const NodeProto*> nodes_;
    std::vector<std::string> arguments_;
    std::map<std::string, int> reads_;
};

}  // namespace

Wiring trace_wiring(const onnx::GraphProto& file) {
    Wiring wiring;
    for (const NodeProto& node : file.node()) {
        for (const std::string& name : node.input()) {
            if (!name.empty()) ++wiring.reads[name];
        }
        for (const std::string& name : node.output()) {
            if (!name.empty() && !wiring.makers.emplace(name, &node).second) {
                throw InputError("two tensors are named '{}'", name);
            }
        }
    }
    for (const onnx::ValueInfoProto& output : file.output()) ++wiring.reads[output.name()];
    return wiring;
}

Collapses find_expansions(const onnx::GraphProto& file, const Wiring& wiring,
                          const Constants& constants) {
    Collapses collapses;
    std::int64_t generated = 0;
    for (const NodeProto& node : file.node()) {
        if (!is_tag(node.doc_string())) continue;
        try {
            const Tag tag = parse_tag(node.doc_string());
            const Expansion steps = expand(tag);
            generated += std::ssize(steps);
            Match match(steps, node, wiring, constants);
            if (!match.holds())
                throw InputError("its nodes are not the ones that its tag describes");
            collapses.found[&node] = {tag, match.arguments()};
            collapses.absorbed.insert(match.nodes().begin(), match.nodes().end() - 1);
        } catch (const InputError& error) {
            if (collapses.first_failure.empty()) {
                collapses.first_failure =
                    fmt::format("the expansion that makes '{}' is not recognised: {}",
                                node.output().empty() ? "" : node.output(0), error.what());
            }
        }
        // A short tag can describe thousands of nodes.
        node_limit.check(generated);
    }
    return collapses;
}

}  // namespace espalier::onnx_format
