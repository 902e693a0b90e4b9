#include "formats/onnx/node_reader.h"

#include "formats/onnx/limits.h"

namespace espalier::onnx_format {

using onnx::AttributeProto;

std::string UniqueNames::claim(const std::string& name) {
    reserve(name);
    return claimed_.insert(name).second ? name : invent(name);
}

std::string UniqueNames::invent(const std::string& wanted) {
    std::string name = wanted;
    while (!reserved_.insert(name).second)
        name = fmt::format("{}_{}", wanted, 2 + copies_[wanted]++);
    return name;
}

std::int64_t NodeReader::integer(std::string_view name, std::int64_t fallback) const {
    const AttributeProto* attribute = find(name, AttributeProto::INT);
    return attribute != nullptr ? attribute->i() : fallback;
}

float NodeReader::real(std::string_view name, float fallback) const {
    const AttributeProto* attribute = find(name, AttributeProto::FLOAT);
    return attribute != nullptr ? attribute->f() : fallback;
}

std::string NodeReader::text(std::string_view name, const std::string& fallback) const {
    const AttributeProto* attribute = find(name, AttributeProto::STRING);
    return attribute != nullptr ? attribute->s() : fallback;
}

Shape NodeReader::integers(std::string_view name, const Shape& fallback) const {
    const AttributeProto* attribute = find(name, AttributeProto::INTS);
    if (attribute == nullptr) return fallback;
    return {attribute->ints().begin(), attribute->ints().end()};
}

bool NodeReader::has_input(int index) const {
    return index < node_.input_size() && !node_.input(index).empty();
}

bool NodeReader::has_output(int index) const {
    return index < node_.output_size() && !node_.output(index).empty();
}

const std::string& NodeReader::activation(int index) const {
    if (constants_.contains(input(index))) throw Unsupported("whose input {} is a constant", index);
    return input(index);
}

std::optional<Shape> NodeReader::trial_shape(int index) const {
    const auto found = draft_.trial_shapes.find(activation(index));
    if (found != draft_.trial_shapes.end()) return found->second;
    if (draft_.misfit.empty()) return std::nullopt;
    throw InputError("the shape of its input is not known, because of {}", draft_.misfit);
}

Tensor NodeReader::constant(int index) {
    return constants_.floats(constant_name(index));
}

Shape NodeReader::constant_integers(int index) const {
    return constants_.integers(constant_name(index));
}

std::string NodeReader::keep(int index, Tensor tensor) {
    std::string name = draft_.tensor_names.claim(input(index));
    draft_.graph.constants[name] = std::move(tensor);
    return name;
}

void NodeReader::add(const Operator& op, std::vector<std::string> inputs) {
    append({name_, op, std::move(inputs), {node_.output(0)}});
}

std::string NodeReader::add_before(std::string_view role, const Operator& op,
                                   std::vector<std::string> inputs) {
    const std::string name = draft_.node_names.invent(fmt::format("{}.{}", name_, role));
    std::string output = draft_.tensor_names.invent(name);
    append({name, op, std::move(inputs), {output}});
    return output;
}

const AttributeProto* NodeReader::find(std::string_view name,
                                       AttributeProto::AttributeType type) const {
    for (const AttributeProto& attribute : node_.attribute()) {
        if (attribute.name() != name) continue;
        if (attribute.type() != type) {
            throw InputError("its attribute '{}' is {}, and must be {}", name,
                             AttributeProto::AttributeType_Name(attribute.type()),
                             AttributeProto::AttributeType_Name(type));
        }
        return &attribute;
    }
    return nullptr;
}

const std::string& NodeReader::input(int index) const {
    if (!has_input(index)) throw InputError("its input {} is missing", index);
    return node_.input(index);
}

const std::string& NodeReader::constant_name(int index) const {
    if (!constants_.contains(input(index))) {
        throw Unsupported("whose input {} is not a constant", index);
    }
    return input(index);
}

void NodeReader::append(Node layer) {
    layer_limit.check(std::ssize(draft_.graph.nodes) + 1);
    const Node& added = draft_.graph.nodes.emplace_back(std::move(layer));
    std::vector<Shape> inputs;
    for (const std::string& name : added.inputs) {
        if (draft_.graph.constants.contains(name)) {
            inputs.push_back(draft_.graph.constants.at(name).shape);
        } else if (draft_.trial_shapes.contains(name)) {
            inputs.push_back(draft_.trial_shapes.at(name));
        } else {
            return;
        }
    }
    // A misfit may be the trial size's fault, so it is left to the final inference to judge.
    try {
        draft_.trial_shapes.emplace(added.outputs[0], output_shape(added.op, inputs));
    } catch (const InputError& error) {
        draft_.misfit = fmt::format("layer '{}': {}", added.name, error.what());
    }
}

}  // namespace espalier::onnx_format
