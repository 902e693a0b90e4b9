#include "trainer/refit/flow.h"

#include <algorithm>
#include <set>

namespace espalier {
namespace {

bool lists(const std::vector<std::string>& names, const std::string& name) {
    return std::ranges::find(names, name) != names.end();
}

}  // namespace

Flow::Flow(Engine& engine, const Graph& graph, const Shapes& shapes, std::filesystem::path folder)
    : engine_(engine), graph_(graph), shapes_(shapes), folder_(std::move(folder)) {}

void Flow::begin_pass(const Cut& cut, std::int64_t batches_to_store) {
    cut_ = cut;
    batches_to_store_ = batches_to_store;
    if (batches_to_store == 0) cut_.stored.clear();
    for (const std::string& name : cut_.stored) files_.try_emplace(name, folder_);
}

Flow::Way Flow::make_way(const std::vector<std::string>& available, bool is_stored) {
    Way way;
    std::ranges::copy_if(
        cut_.stored, std::back_inserter(way.written),
        [&](const std::string& name) { return !is_stored || !lists(available, name); });
    std::set<std::string> needed(cut_.wanted.begin(), cut_.wanted.end());
    needed.insert(way.written.begin(), way.written.end());
    std::vector<std::string> outputs;
    for (const std::string& name : needed)
        (lists(available, name) ? way.given : outputs).push_back(name);
    if (outputs.empty()) return way;
    Graph part = part_of(graph_, shapes_, available, outputs);
    for (const Input& input : part.inputs) {
        if (!lists(way.given, input.name)) way.given.push_back(input.name);
    }
    way.inputs.resize(part.inputs.size());
    way.outputs.resize(outputs.size());
    way.session = std::make_unique<Session>(engine_, std::move(part));
    return way;
}

void Flow::run(std::int64_t number, const Batch* batch) {
    std::vector<std::string> inputs;
    for (const Input& input : graph_.inputs) inputs.push_back(input.name);
    std::optional<Way>& way = batch == nullptr ? from_disk_ : from_samples_;
    if (batch != nullptr) from_disk_.reset();
    if (!way) way = make_way(batch == nullptr ? stored_ : inputs, batch == nullptr);

    for (const std::string& name : way->given) {
        Tensor& tensor = values_[name];
        if (batch != nullptr) {
            tensor = batch->inputs[std::ranges::find(inputs, name) - inputs.begin()];
            continue;
        }
        tensor.shape = shapes_.at(name);
        tensor.values.resize(element_count(tensor.shape));
        const auto bytes = std::as_writable_bytes(std::span(tensor.values));
        files_.at(name).read(number * std::ssize(bytes), bytes);
    }
    if (way->session) {
        // The tensors are lent to the session, and so are never copied.
        const Graph& part = way->session->graph();
        const auto exchange = [&] {
            for (std::size_t i = 0; i < way->inputs.size(); ++i)
                std::swap(way->inputs[i], values_[part.inputs[i].name]);
            for (std::size_t i = 0; i < way->outputs.size(); ++i)
                std::swap(way->outputs[i], values_[part.outputs[i]]);
        };
        exchange();
        way->session->run(way->inputs, way->outputs);
        exchange();
    }
    if (number >= batches_to_store_) return;
    for (const std::string& name : way->written) {
        const auto bytes = std::as_bytes(std::span(values_.at(name).values));
        files_.at(name).write(number * std::ssize(bytes), bytes);
    }
}

void Flow::end_pass() {
    stored_ = cut_.stored;
    stored_batches_ = batches_to_store_;
    std::erase_if(files_, [&](const auto& file) { return !lists(stored_, file.first); });
    from_disk_.reset();
    from_samples_.reset();
    values_.clear();
}

}  // namespace espalier
