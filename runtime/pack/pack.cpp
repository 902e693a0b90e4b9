#include "runtime/pack/pack.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <future>
#include <utility>

#include "base/error.h"
#include "base/files.h"
#include "base/hash.h"
#include "graph/ports.h"
#include "graph/reference/halves.h"
#include "graph/summary.h"
#include "runtime/pack/operators.h"
#include "runtime/pack/tensors.h"

namespace espalier {
namespace {

static_assert(std::endian::native == std::endian::little,
              "lists of numbers are copied as they lie");

constexpr std::uint32_t pack_version = 3;
constexpr std::size_t checksum_bytes = 8;

std::string checksum_of(std::string_view bytes) {
    const auto hash = std::bit_cast<std::array<char, checksum_bytes>>(hash_bytes(bytes));
    return {hash.begin(), hash.end()};
}

/// Parts are made in named steps, since the order in which arguments are evaluated differs between
/// compilers, and would show in the bytes.
class PackWriter {
public:
    std::string write(const Pack& pack) {
        const Graph& graph = pack.graph;
        graph_ = &graph;
        const auto inputs = each(graph.inputs);
        const auto outputs = each(graph.outputs);
        const auto nodes = each(graph.nodes);
        const auto constants = each(graph.constants);
        // A pack has no tail, so it says nothing of one.
        Graph ports{.inputs = graph.inputs, .outputs = graph.outputs, .metadata = graph.metadata};
        drop_tail(ports);
        const auto metadata = each(ports.metadata);
        const auto tests = each(pack.tests);
        const auto tuning = each(pack.tuning);
        stored::FinishPackBuffer(
            file_, stored::CreatePack(file_, pack_version, inputs, outputs, nodes, constants,
                                      metadata, tests, tuning, pack.model_bytes));
        std::string bytes(reinterpret_cast<const char*>(file_.GetBufferPointer()), file_.GetSize());
        return bytes += checksum_of(bytes);
    }

private:
    template <class Part>
    using Offset = flatbuffers::Offset<Part>;
    template <class Value>
    using Named = std::pair<const std::string, Value>;

    Offset<flatbuffers::String> part(const std::string& text) { return file_.CreateString(text); }

    Offset<stored::Tensor> part(const Tensor& tensor) { return store_tensor(file_, tensor); }

    Offset<stored::Input> part(const Input& input) {
        const auto name = part(input.name);
        return stored::CreateInput(file_, name, file_.CreateVector(input.shape));
    }

    Offset<stored::Constant> part(const Named<Tensor>& constant) {
        const auto scales = graph_->scales.find(constant.first);
        return store_constant(file_, constant.first, constant.second,
                              scales != graph_->scales.end() ? &scales->second : nullptr);
    }

    Offset<stored::Entry> part(const Named<std::string>& entry) {
        const auto key = part(entry.first);
        return stored::CreateEntry(file_, key, part(entry.second));
    }

    Offset<stored::Attribute> part(const Named<StoredAttribute>& attribute) {
        return stored::CreateAttributeDirect(file_, attribute.first.c_str(),
                                             &attribute.second.integers, &attribute.second.reals);
    }

    Offset<stored::TunedKernel> part(const TunedKernel& tuned) {
        const auto device = file_.CreateSharedString(tuned.device);
        const auto layer = part(tuned.layer);
        const auto driver = tuned.driver.empty() ? 0 : file_.CreateSharedString(tuned.driver);
        const auto& [kernel, tile, group] = tuned.schedule;
        const auto stored_tile = tile ? stored::Tile(tile->rows, tile->vectors) : stored::Tile();
        const auto stored_group =
            group ? stored::WorkGroup(group->pixels, group->slices) : stored::WorkGroup();
        return stored::CreateTunedKernel(file_, device, layer, file_.CreateVector(tuned.input),
                                         static_cast<int>(kernel), tile ? &stored_tile : nullptr,
                                         group ? &stored_group : nullptr, driver);
    }

    Offset<stored::Digest> part(const std::pair<const std::size_t, Digest>& entry) {
        const auto& [output, digest] = entry;
        return stored::CreateDigestDirect(file_, output, &digest.sums, digest.largest,
                                          &digest.left_out);
    }

    Offset<stored::Node> part(const Node& node);
    Offset<stored::TestCase> part(const TestCase& whole);

    template <class Items>
    auto each(const Items& items) -> Offset<flatbuffers::Vector<decltype(part(*items.begin()))>> {
        std::vector<decltype(part(*items.begin()))> parts;
        parts.reserve(items.size());
        for (const auto& item : items) parts.push_back(part(item));
        return file_.CreateVector(parts);
    }

    const Graph* graph_ = nullptr;
    flatbuffers::FlatBufferBuilder file_;
};

PackWriter::Offset<stored::Node> PackWriter::part(const Node& node) {
    const StoredOperator op = store_operator(node.op);
    const auto name = part(node.name);
    const auto kind = part(op.kind);
    const auto attributes = each(op.attributes);
    const auto inputs = each(node.inputs);
    const auto outputs = each(node.outputs);
    return stored::CreateNode(file_, name, kind, attributes, inputs, outputs,
                              node.alias.empty() ? 0 : part(node.alias));
}

PackWriter::Offset<stored::TestCase> PackWriter::part(const TestCase& whole) {
    const TestCase test = with_digests(whole);
    const auto inputs = each(test.inputs);
    const auto expected = each(test.expected);
    const auto digests = each(test.digests);
    return stored::CreateTestCase(file_, inputs, expected, test.two_samples,
                                  file_.CreateVector(test.index_outputs), digests);
}

template <class List, class Restore>
auto restore_each(const List* list, Restore restore) {
    std::vector<decltype(restore(*list->Get(0)))> items;
    for (const auto* item : *list) items.push_back(restore(*item));
    return items;
}

std::string restore_text(const flatbuffers::String& text) {
    return text.str();
}

Node restore_node(const stored::Node& saved) {
    StoredOperator op{saved.kind()->str()};
    for (const stored::Attribute* attribute : *saved.attributes())
        op.attributes[attribute->name()->str()] = {numbers_of(attribute->integers()),
                                                   numbers_of(attribute->reals())};
    Node node{.name = saved.name()->str(),
              .inputs = restore_each(saved.inputs(), restore_text),
              .outputs = restore_each(saved.outputs(), restore_text),
              .alias = flatbuffers::GetString(saved.alias())};
    node.op = at_place(place_of(node), [&] { return restore_operator(op); });
    return node;
}

Graph restore_graph(const stored::Pack& saved) {
    Graph graph{restore_each(saved.inputs(),
                             [](const stored::Input& input) {
                                 return Input{input.name()->str(), numbers_of(input.shape())};
                             }),
                restore_each(saved.outputs(), restore_text),
                restore_each(saved.nodes(), restore_node)};
    for (const stored::Constant* constant : *saved.constants()) {
        const std::string name = constant->name()->str();
        graph.constants[name] = restore_constant(*constant);
        if (constant->scales() != nullptr) graph.scales[name] = numbers_of(constant->scales());
    }
    for (const stored::Entry* entry : *saved.metadata())
        graph.metadata[entry->key()->str()] = entry->value()->str();
    std::set<std::string> names;
    for (const Node& node : graph.nodes) {
        if (!names.insert(node.name).second)
            throw InputError("two layers are named '{}'", node.name);
    }
    return graph;
}

Tensor restore_tensor_or_shape(const stored::Tensor& saved) {
    if (saved.values()->size() > 0 || saved.mask() != nullptr) return restore_tensor(saved);
    Tensor tensor{numbers_of(saved.shape())};
    element_count(tensor.shape);
    return tensor;
}

TestCase restore_test(const stored::TestCase& saved) {
    TestCase test{restore_each(saved.inputs(), restore_tensor_or_shape),
                  restore_each(saved.expected(), restore_tensor_or_shape), saved.two_samples(),
                  numbers_of(saved.index_outputs())};
    if (saved.digests() == nullptr) return test;
    for (const stored::Digest* digest : *saved.digests())
        test.digests[digest->output()] = {numbers_of(digest->sums()), digest->largest(),
                                          numbers_of(digest->left_out())};
    return test;
}

TunedKernel restore_tuned(const stored::TunedKernel& saved) {
    ConvSchedule schedule{static_cast<ConvKernel>(saved.kernel())};
    if (const stored::Tile* tile = saved.tile()) schedule.tile = {tile->rows(), tile->vectors()};
    if (const stored::WorkGroup* group = saved.work_group())
        schedule.work_group = {group->pixels(), group->slices()};
    return {saved.device()->str(), saved.layer()->str(), numbers_of(saved.input()), schedule,
            flatbuffers::GetString(saved.driver())};
}

Pack restore_pack(std::string_view body) {
    flatbuffers::Verifier verifier(reinterpret_cast<const std::uint8_t*>(body.data()), body.size());
    if (!stored::VerifyPackBuffer(verifier))
        throw InputError("the pack is damaged: its parts do not fit together\n  make it again");
    const stored::Pack& saved = *stored::GetPack(body.data());
    if (saved.version() < 1 || saved.version() > pack_version) {
        throw InputError(
            "the pack has version {}, and this release reads 1 to {}\n  use the runtime of the "
            "release that made it",
            saved.version(), pack_version);
    }
    Pack pack{restore_graph(saved), restore_each(saved.tests(), restore_test),
              restore_each(saved.tuning(), restore_tuned), saved.model_bytes()};
    if (pack.tests.empty() || pack.graph.inputs.empty() || pack.graph.outputs.empty())
        throw InputError("the pack has no test, no input or no output\n  make it again");
    for (const TestCase& test : pack.tests) check_fit(pack.graph, test);
    return pack;
}

}  // namespace

std::string serialize_pack(const Pack& pack) {
    return PackWriter().write(pack);
}

std::string model_identity(const Graph& graph) {
    std::string layers = fmt::format("{}", fmt::join(graph.outputs, " "));
    for (const Node& node : graph.nodes) {
        const StoredOperator op = store_operator(node.op);
        layers += fmt::format("\n{} {} {}", node.name, op.kind, fmt::join(node.inputs, " "));
        for (const auto& [name, attribute] : op.attributes)
            layers += fmt::format(" {}={}{:a}", name, fmt::join(attribute.integers, ","),
                                  fmt::join(attribute.reals, ","));
    }
    if (asks_for_halves(graph)) layers += halves_key;
    return fmt::format("{:016x}", hash_bytes(layers, weights_fingerprint(graph)));
}

bool is_pack(std::string_view bytes) {
    return bytes.size() >= 8 && stored::PackBufferHasIdentifier(bytes.data());
}

Pack parse_pack(std::string_view bytes) {
    if (!is_pack(bytes))
        throw InputError("it is not a pack\n  make one with `espalier pack MODEL -o OUT.pack`");
    // FlatBuffers reads in place, and a caller's bytes may lie anywhere.
    if (bytes.size() <= max_file_bytes &&
        reinterpret_cast<std::uintptr_t>(bytes.data()) % alignof(std::int64_t) != 0)
        return parse_pack(std::string(bytes));
    const std::string_view body = bytes.substr(0, bytes.size() - checksum_bytes);
    const auto require = [](bool whole) {
        if (whole) return;
        throw InputError(
            "the pack is damaged: it was cut short or altered, and its checksum is wrong\n"
            "  copy it again, in binary mode");
    };
    require(bytes.size() <= max_file_bytes);
    // The checksum takes as long as the rest, so they run side by side. Its verdict comes first.
    std::future<std::string> checksum = std::async(checksum_of, body);
    Pack pack;
    try {
        pack = restore_pack(body);
    } catch (const std::exception&) {
        require(bytes.ends_with(checksum.get()));
        throw;
    }
    require(bytes.ends_with(checksum.get()));
    return pack;
}

std::string serialize_graph(const Graph& graph) {
    return serialize_pack({graph});
}

Graph parse_graph(const std::string& bytes) {
    return restore_graph(*stored::GetPack(bytes.data()));
}

Pack read_pack(const std::filesystem::path& path) {
    const std::string bytes = read_file(path);
    return at_place(path.string(), [&] { return parse_pack(bytes); });
}

}  // namespace espalier
