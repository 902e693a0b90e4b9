#include "formats/onnx/read/node_reader.h"

#include "formats/onnx/conventions.h"
#include "formats/onnx/limits.h"
#include "formats/onnx/read/draft.h"
#include "graph/reference/reference.h"
#include "graph/shapes.h"

namespace espalier::onnx_format {
namespace {

using onnx::AttributeProto;

const AttributeProto* find(const onnx::NodeProto& node, std::string_view name,
                           AttributeProto::AttributeType type) {
    const AttributeProto* attribute = find_attribute(node, name);
    if (attribute != nullptr && attribute->type() != type) {
        throw InputError("its attribute '{}' is {}, and must be {}", name,
                         AttributeProto::AttributeType_Name(attribute->type()),
                         AttributeProto::AttributeType_Name(type));
    }
    return attribute;
}

/// About how many values the reference interpreter reads for each that it makes.
std::int64_t cost_of_a_value(const Operator& op, const std::vector<Shape>& inputs) {
    return std::visit(
        [&]<class Op>(const Op& known) -> std::int64_t {
            if constexpr (OneOf<Op, Conv, ConvTranspose, Linear>) {
                return element_count(inputs[1]) / inputs[1][0];
            } else if constexpr (OneOf<Op, MatMul>) {
                return inputs[0].back();
            } else if constexpr (Pooling<Op>) {
                return element_count(known.window.kernel);
            } else if constexpr (OneOf<Op, Softmax>) {
                return inputs[0][(known.axis + std::ssize(inputs[0])) % std::ssize(inputs[0])];
            } else if constexpr (OneOf<Op, Resize>) {
                return std::int64_t{1} << inputs[0].size();
            } else {
                return std::ssize(inputs);
            }
        },
        op);
}

}  // namespace

std::int64_t NodeReader::opset() const {
    return draft_.opset;
}

bool NodeReader::verbatim() const {
    return draft_.verbatim;
}

std::optional<std::int64_t> NodeReader::fixed_batch() const {
    return draft_.fixed_batch;
}

bool NodeReader::has_attribute(std::string_view name) const {
    return find_attribute(node_, name) != nullptr;
}

std::int64_t NodeReader::integer(std::string_view name, std::int64_t fallback) const {
    const AttributeProto* attribute = find(node_, name, AttributeProto::INT);
    return attribute != nullptr ? attribute->i() : fallback;
}

bool NodeReader::flag(std::string_view name, bool fallback) const {
    return integer(name, fallback ? 1 : 0) != 0;
}

float NodeReader::real(std::string_view name, float fallback) const {
    const AttributeProto* attribute = find(node_, name, AttributeProto::FLOAT);
    return attribute != nullptr ? attribute->f() : fallback;
}

std::string NodeReader::text(std::string_view name, const std::string& fallback) const {
    const AttributeProto* attribute = find(node_, name, AttributeProto::STRING);
    return attribute != nullptr ? attribute->s() : fallback;
}

Shape NodeReader::integers(std::string_view name, const Shape& fallback) const {
    const AttributeProto* attribute = find(node_, name, AttributeProto::INTS);
    if (attribute == nullptr) return fallback;
    return {attribute->ints().begin(), attribute->ints().end()};
}

std::vector<float> NodeReader::reals(std::string_view name) const {
    const AttributeProto* attribute = find(node_, name, AttributeProto::FLOATS);
    if (attribute == nullptr) return {};
    return {attribute->floats().begin(), attribute->floats().end()};
}

Numbers NodeReader::tensor(std::string_view name, const Numbers& fallback) const {
    const AttributeProto* attribute = find(node_, name, AttributeProto::TENSOR);
    return attribute != nullptr ? draft_.constants.numbers(attribute->t()) : fallback;
}

int NodeReader::input_count() const {
    return node_.input_size();
}

int NodeReader::output_count() const {
    return node_.output_size();
}

bool NodeReader::has_input(int index) const {
    return index < node_.input_size() && !node_.input(index).empty();
}

bool NodeReader::has_output(int index) const {
    return index < node_.output_size() && !node_.output(index).empty();
}

bool NodeReader::is_empty(int index) const {
    return is_constant(index) && std::ranges::count(shape(index).own(), 0) > 0;
}

bool NodeReader::is_constant(int index) const {
    return draft_.constants.contains(input(index).name);
}

Feed NodeReader::input(int index) const {
    if (!has_input(index)) throw InputError("its input {} is missing", index);
    return {node_.input(index)};
}

ProbedShape NodeReader::shape(const Feed& feed) const {
    if (feed.value) return same_at_every_probe(feed.value->shape);
    if (draft_.unreachable.contains(feed.name)) throw Unreachable{};
    if (draft_.constants.contains(feed.name))
        return same_at_every_probe(draft_.constants.shape(feed.name));
    if (draft_.sequences.contains(feed.name)) throw Unsupported("of a sequence");
    if (draft_.rounded.contains(feed.name)) throw Unsupported("on 8-bit integers");
    return draft_.shapes.at(feed.name);
}

const Sequence& NodeReader::sequence(int index) const {
    const auto found = draft_.sequences.find(input(index).name);
    if (found != draft_.sequences.end()) return found->second;
    if (draft_.unreachable.contains(input(index).name)) throw Unreachable{};
    throw InputError("its input {} is no sequence", index);
}

void NodeReader::set_sequence(std::vector<Slice> parts) {
    draft_.sequences[node_.output(0)] = {input(0).name, std::move(parts)};
}

Numbers NodeReader::numbers(int index) {
    return draft_.constants.numbers(constant_name(index));
}

Numbers NodeReader::settled_numbers(int index) {
    return settled(numbers(index));
}

Numbers NodeReader::settled(Numbers numbers) {
    for (Number& number : numbers.values) {
        if (number.origin == Number::Origin::free_size) fix_sizes();
        if (number.follows_batch() && !fixed_batch())
            throw Unsupported("that depends on the batch size");
        number = literal(number.at[own_probe]);
    }
    return numbers;
}

Tensor NodeReader::constant(int index) {
    return floats(constant_name(index));
}

Feed NodeReader::invent(std::string_view role, Tensor value) {
    return {draft_.tensor_names.invent(fmt::format("{}.{}", name_, role)), std::move(value)};
}

Shape NodeReader::integers(int index, std::string_view attribute, const Shape& fallback) {
    if (!has_input(index)) return integers(attribute, fallback);
    const std::string& name = constant_name(index);
    return draft_.constants.is_worked_out(name) ? settled_numbers(index).integers_at(own_probe)
                                                : draft_.constants.integers(name);
}

float NodeReader::real(int index, std::string_view attribute, float fallback) {
    if (!has_input(index)) return real(attribute, fallback);
    const Tensor value = constant(index);
    if (value.values.size() != 1)
        throw InputError("its input {} is {}, not one number", index, format_shape(value.shape));
    return value.values[0];
}

void NodeReader::fix_sizes() {
    if (draft_.has_free_sizes()) {
        draft_.sizes_wanted = true;
        throw Unsupported("that depends on a free size");
    }
    draft_.sizes_fixed = true;
}

void NodeReader::add(const Operator& op, std::vector<Feed> feeds) {
    emit(name_, op, std::move(feeds), node_.output(0));
}

Feed NodeReader::add_before(std::string_view role, const Operator& op, std::vector<Feed> feeds) {
    const std::string layer = draft_.node_names.invent(fmt::format("{}.{}", name_, role));
    Feed output{draft_.tensor_names.invent(layer)};
    emit(layer, op, std::move(feeds), output.name);
    return output;
}

void NodeReader::add_output(int index, const Operator& op, std::vector<Feed> feeds) {
    emit(draft_.node_names.invent(fmt::format("{}.{}", name_, index)), op, std::move(feeds),
         node_.output(index));
}

void NodeReader::set(Numbers numbers) {
    draft_.constants.add(node_.output(0), std::move(numbers));
}

void NodeReader::set_filled(const Shape& shape, float value) {
    rank_limit.check(std::ssize(shape));
    draft_.constants.spend_on_folding(element_count(shape));
    draft_.constants.add(node_.output(0), filled(shape, value));
}

void NodeReader::pass_on_as_floats() {
    const Feed x = input(0);
    const std::string& output = node_.output(0);
    if (is_constant(0) && !draft_.constants.holds_floats(x.name)) {
        set(mapped(numbers(0), false, std::identity{}));
    } else if (verbatim() && draft_.indices.contains(x.name) && !is_output(draft_.graph, output)) {
        draft_.shapes[output] = shape(x);
        draft_.casts[output] = x.name;
    } else {
        add(Identity{}, {x});
        draft_.indices.erase(output);
    }
}

bool NodeReader::holds_integers(int index) const {
    return draft_.indices.contains(input(index).name);
}

const std::string& NodeReader::output() const {
    return node_.output(0);
}

const std::string& NodeReader::constant_name(int index) const {
    if (is_constant(index)) return node_.input(index);
    const auto unreachable = draft_.unreachable.find(node_.input(index));
    if (unreachable != draft_.unreachable.end() && !unreachable->second) throw Unreachable{};
    throw Unsupported("whose input {} is not a constant", index);
}

Tensor NodeReader::floats(const std::string& name) {
    if (!draft_.constants.is_worked_out(name)) return draft_.constants.floats(name);
    return as_floats(settled(draft_.constants.numbers(name)));
}

void NodeReader::emit(const std::string& layer, const Operator& op, std::vector<Feed> feeds,
                      const std::string& output) {
    std::vector<ProbedShape> shapes;
    shapes.reserve(feeds.size());
    for (const Feed& feed : feeds) shapes.push_back(shape(feed));
    if (std::holds_alternative<Identity>(op) && draft_.constants.contains(feeds[0].name)) {
        draft_.note_copy(output, feeds[0].name);
        return draft_.constants.add_alias(output, feeds[0].name);
    }
    // A constant may be empty, and no operator expects that.
    for (const ProbedShape& input : shapes) element_count(input.own());
    const auto is_fixed = [&](const Feed& feed) {
        return feed.value || draft_.constants.contains(feed.name);
    };
    if (std::ranges::all_of(feeds, is_fixed)) return fold(op, std::move(feeds), output);

    const bool indices = std::ranges::any_of(
        feeds, [&](const Feed& feed) { return draft_.indices.contains(feed.name); });
    if (indices && !only_moves(op)) throw Unsupported("on integers");
    if (indices || std::holds_alternative<ArgMax>(op)) draft_.indices.insert(output);

    Node node{layer, op, {}, {output}};
    for (Feed& feed : feeds) {
        if (is_fixed(feed)) {
            Tensor value = feed.value ? std::move(*feed.value) : floats(feed.name);
            const auto scales = draft_.scales.find(feed.name);
            const std::string own = draft_.tensor_names.claim(feed.name);
            draft_.note_copy(own, feed.name);
            feed.name = own;
            if (scales != draft_.scales.end()) draft_.graph.scales[feed.name] = scales->second;
            draft_.graph.constants[feed.name] = std::move(value);
        }
        const auto cast = draft_.casts.find(feed.name);
        node.inputs.push_back(cast != draft_.casts.end() ? cast->second : feed.name);
    }
    layer_limit.check(std::ssize(draft_.graph.nodes) + 1);
    draft_.graph.nodes.push_back(std::move(node));
    try {
        draft_.shapes[output] = probe_output(op, shapes);
    } catch (const InputError&) {
        if (draft_.has_free_sizes()) throw OtherSizesNeeded{};
        throw;
    }
}

void NodeReader::fold(const Operator& op, std::vector<Feed> feeds, const std::string& output) {
    Constants& constants = draft_.constants;
    std::vector<Shape> shapes;
    shapes.reserve(feeds.size());
    for (const Feed& feed : feeds) shapes.push_back(shape(feed).own());
    const std::int64_t count = element_count(output_shape(op, shapes));

    const auto is_given = [](const Feed& feed) { return feed.value.has_value(); };
    const auto is_plain = [&](const Feed& feed) { return constants.holds_floats(feed.name); };
    if (runs_on_numbers(op) && std::ranges::none_of(feeds, is_given) &&
        !std::ranges::all_of(feeds, is_plain)) {
        std::vector<Numbers> inputs;
        inputs.reserve(feeds.size());
        for (const Feed& feed : feeds) inputs.push_back(constants.numbers(feed.name));
        return constants.add(output, run_on_numbers(op, inputs));
    }
    constants.spend_on_folding(count * cost_of_a_value(op, shapes));
    std::vector<const Tensor*> inputs;
    for (Feed& feed : feeds) {
        if (!feed.value) feed.value = floats(feed.name);
        inputs.push_back(&*feed.value);
    }
    constants.add(output, run_reference(op, inputs));
}

}  // namespace espalier::onnx_format
