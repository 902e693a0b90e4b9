// A network and its weights to a graph.
#include <fmt/format.h>

#include <algorithm>

#include "formats/caffe/inputs.h"
#include "formats/caffe/layer_types.h"
#include "formats/cut_advice.h"
#include "formats/fixed_sizes.h"
#include "graph/batch.h"
#include "graph/rewrite.h"

namespace espalier {
namespace caffe_format {
namespace {

using Layers = std::vector<const Layer*>;

/// Counts the layers that have each trait, and keeps the first.
class Tally {
public:
    void add(const std::string& trait, const Layer& layer) {
        Layers& layers = layers_[trait];
        if (layers.empty()) order_.push_back(trait);
        if (layers.empty() || layers.back() != &layer) layers.push_back(&layer);
    }

    std::vector<std::string> lines() const {
        std::vector<std::string> lines;
        for (const std::string& trait : order_) {
            const Layers& layers = layers_.at(trait);
            lines.push_back(fmt::format(
                "{}: layer '{}' on line {}{}", trait, layers[0]->name, layers[0]->settings.line,
                layers.size() > 1 ? fmt::format(", and {} more", layers.size() - 1) : ""));
        }
        return lines;
    }

private:
    std::vector<std::string> order_;
    std::map<std::string, Layers> layers_;
};

/// Whether a blob of the layer has a name that is in `names`, to which its own are added.
bool shares_weights(const Layer& layer, std::set<std::string>& names) {
    bool shares = false;
    for (const Field* blob : layer.settings.all("param")) {
        const std::string name =
            blob->kind == Field::Kind::section ? blob->text("name") : blob->value;
        if (!name.empty() && !names.insert(name).second) shares = true;
    }
    return shares;
}

void refuse_unsupported(const Network& network, const std::vector<std::string>& outputs) {
    const Support support = check_support(network, outputs);
    if (support.faults.empty()) return;
    const std::string remedy = support.cut.empty() ? "no cut avoids them" : cut_advice(support.cut);
    throw InputError("{}: it has layers that are not supported\n  {}\n  {}", network.path.string(),
                     fmt::join(support.faults, "\n  "), remedy);
}

void add_inputs(Draft& draft, const Network& network, const Layers& layers,
                const std::vector<Shape>& given) {
    std::vector<std::pair<const Layer*, std::size_t>> tops;
    for (const Layer* layer : layers) {
        for (std::size_t top = 0; layer->is_source() && top < layer->tops.size(); ++top) {
            if (draft.readings.contains(layer->tops[top])) tops.emplace_back(layer, top);
        }
    }
    if (!given.empty() && given.size() != tops.size()) {
        throw InputError("{}: it has {} inputs, and got shapes for {}", network.path.string(),
                         tops.size(), given.size());
    }
    CaffeModel& model = draft.translation.model;
    for (std::size_t i = 0; i < tops.size(); ++i) {
        const Layer& source = *tops[i].first;
        const std::string& name = source.tops[tops[i].second];
        Shape shape = given.empty() ? source_shape(network, source, tops[i].second) : given[i];
        if (shape.empty() || shape.size() > max_rank)
            throw source.error("'{}' must have from 1 to {} axes", name, max_rank);
        const std::int64_t batch = std::exchange(shape[0], 1);
        at_place(source.place(), [&] { element_count(shape); });
        if (i == 0) {
            draft.batch = batch;
            model.graph.metadata = input_convention(network, source, shape, model.warnings);
        }
        model.graph.inputs.push_back({name, shape});
        draft.shapes[name] = shape;
    }
}

void refuse_strange_weights(const Draft& draft, const Network& network) {
    const std::vector<UntrainedLayer>& untrained = draft.translation.model.untrained;
    if (draft.loaded || untrained.empty()) return;
    throw InputError(
        "{}: it has weights for no layer of {}, such as '{}'\n"
        "  layers are matched by name; give the weights of this network",
        draft.weights->path().string(), network.path.string(), untrained[0].name);
}

/// BVLC's Caffe cannot parse these fields.
bool has_fields_of_forks(const Layer& layer) {
    const Field norm = layer.settings.section("batch_norm_param");
    return norm.has("scale_bias") || norm.has("scale_filler") || norm.has("bias_filler");
}

void refuse_batch_statistics(const Layers& layers) {
    for (const Layer* layer : layers) {
        if (layer->settings.section("batch_norm_param").flag("use_global_stats", true)) continue;
        throw layer->error(
            "use_global_stats is false, so Caffe would normalise by each batch's own statistics\n"
            "  that is not supported outside training; remove the field to use the stored ones");
    }
}

/// Every batch size but the file's own would give other outputs, if a layer mixes samples.
void hold_batch(Graph& graph, std::int64_t batch) {
    if (!hold_batch_if_mixed(graph) || batch <= 1) return;
    for (Input& input : graph.inputs) input.shape[0] = batch;
    workable_input_shapes(graph);
}

}  // namespace

Support check_support(const Network& network, const std::vector<std::string>& outputs) {
    Tally faults;
    std::set<std::string> blocked;
    std::set<std::string> shared;
    std::set<std::string> read;
    std::set<std::string> wanted(outputs.begin(), outputs.end());
    std::vector<std::string> computed;
    for (const Layer* layer : needed_layers(network, outputs)) {
        if (layer->is_source()) continue;
        std::vector<std::string> parts = unsupported_parts(*layer);
        if (shares_weights(*layer, shared)) parts.emplace_back("weights shared between layers");
        for (const std::string& part : parts) faults.add(part, *layer);
        wanted.insert(layer->bottoms.begin(), layer->bottoms.end());
        const auto is_blocked = [&](const std::string& name) { return blocked.contains(name); };
        if (!parts.empty() || std::ranges::any_of(layer->bottoms, is_blocked)) {
            blocked.insert(layer->tops.begin(), layer->tops.end());
        } else {
            read.insert(layer->bottoms.begin(), layer->bottoms.end());
            computed.insert(computed.end(), layer->tops.begin(), layer->tops.end());
        }
    }
    std::erase_if(computed, [&](const std::string& name) {
        return !wanted.contains(name) ||
               (read.contains(name) && std::ranges::count(outputs, name) == 0);
    });
    return {faults.lines(), computed};
}

Translation translate(const Network& network, const CaffeOptions& options) {
    const std::vector<std::string> outputs = output_tensors(network, options.outputs);
    refuse_unsupported(network, outputs);
    const Layers layers = needed_layers(network, outputs);
    std::optional<Caffemodel> weights;
    if (options.weights) weights.emplace(*options.weights);

    Draft draft{.weights = weights ? &*weights : nullptr, .seed = options.seed};
    draft.translation.fork = (weights && weights->is_from_fork()) ||
                             std::ranges::any_of(network.layers, has_fields_of_forks);
    if (!draft.translation.fork && !network.trains) refuse_batch_statistics(layers);
    for (const std::string& output : outputs) ++draft.readings[output];
    for (const Layer* layer : layers) {
        draft.names.insert(layer->name);
        draft.names.insert(layer->tops.begin(), layer->tops.end());
        for (const std::string& bottom : layer->bottoms) ++draft.readings[bottom];
    }
    add_inputs(draft, network, layers, options.inputs);

    Tally ignored;
    for (const Layer* layer : layers) {
        if (layer->is_source()) continue;
        translate_layer(draft, *layer);
        for (const std::string& field : ignored_fields(*layer))
            ignored.add(fmt::format("{}: {} is ignored", network.path.string(), field), *layer);
    }
    CaffeModel& model = draft.translation.model;
    for (const std::string& field : network.ignored)
        model.warnings.push_back(fmt::format("{}: {} is ignored", network.path.string(), field));
    std::ranges::copy(ignored.lines(), std::back_inserter(model.warnings));
    refuse_strange_weights(draft, network);
    at_place(network.path.string(), [&] {
        cut_at(model.graph, outputs);
        hold_batch(model.graph, draft.batch);
    });
    model.graph.metadata[sizes_key] = sizes_fixed_in_source;
    return std::move(draft.translation);
}

}  // namespace caffe_format

CaffeModel read_caffe(const std::filesystem::path& prototxt, const CaffeOptions& options) {
    return caffe_format::translate(caffe_format::read_network(prototxt), options).model;
}

}  // namespace espalier
