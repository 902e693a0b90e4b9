#include "formats/caffe/layer_builder.h"

#include <algorithm>

#include "formats/caffe/fillers.h"
#include "graph/operators/axes.h"

namespace espalier::caffe_format {
namespace {

Rates rates_of(const Layer& layer, std::size_t index) {
    const auto listed = [&](std::string_view name) {
        const std::vector<double> values = layer.settings.numbers(name);
        return index < values.size() ? values[index] : 1;
    };
    Rates rates{listed("blobs_lr"), listed("weight_decay")};
    if (const auto blobs = layer.settings.all("param"); index < blobs.size()) {
        rates = {blobs[index]->number("lr_mult", rates.lr),
                 blobs[index]->number("decay_mult", rates.decay)};
    }
    if (rates.lr < 0 || rates.decay < 0) throw layer.error("a multiplier is negative");
    return rates;
}

/// Whether the network's own file says what the blobs are, as for an upsampling that never learns.
bool is_set_by_fillers(const LayerBuilder& builder, const std::vector<BlobRequest>& requests) {
    for (std::size_t i = 0; i < requests.size(); ++i) {
        const std::string type =
            builder.settings.section(requests[i].filler).text("type", "constant");
        if (rates_of(builder.layer, i).lr != 0 || (type != "constant" && type != "bilinear"))
            return false;
    }
    return builder.settings.has(requests[0].filler);
}

}  // namespace

std::int64_t LayerBuilder::axis(std::int64_t written) const {
    return at_place(layer.place(), [&] { return axis_index(written, shape().size()); });
}

std::vector<Tensor> LayerBuilder::blobs(const std::vector<BlobRequest>& requests) const {
    if (layer.settings.text("name", layer.name) != layer.name)
        throw layer.settings.error("two layers are named '{}'", layer.settings.text("name"));
    std::vector<Shape> shapes;
    for (const BlobRequest& request : requests) {
        shapes.push_back(request.shape);
        draft.weight_count += at_place(layer.place(), [&] { return element_count(request.shape); });
    }
    if (draft.weight_count > max_weights)
        throw layer.error("the network is over the limit of {} weights", max_weights);
    if (draft.weights != nullptr && draft.weights->blob_count(layer.name) > 0) {
        draft.loaded = true;
        return draft.weights->blobs(layer.name, shapes);
    }
    if (draft.weights != nullptr && !is_set_by_fillers(*this, requests))
        draft.translation.model.untrained.push_back({layer.name, {}});

    // Seeded by name, so that a cut does not change the layers that stay.
    Random random(draft.seed);
    for (const unsigned char letter : layer.name) random = random.branch(letter);
    std::vector<Tensor> values;
    values.reserve(requests.size());
    for (const BlobRequest& request : requests) {
        values.push_back(fill_blob(settings.section(request.filler), request.shape,
                                   request.fallback, random.branch(values.size())));
    }
    return values;
}

std::string LayerBuilder::parameter(const char* suffix, Tensor value, std::size_t index) const {
    return parameter(suffix, std::move(value), rates_of(layer, index));
}

std::string LayerBuilder::parameter(const char* suffix, Tensor value, Rates rates) const {
    if (draft.names.contains(layer.name + suffix))
        throw layer.error("its weights need the name '{}{}', which is taken", layer.name, suffix);
    draft.translation.rates[layer.name + suffix] = rates;
    return constant(suffix, std::move(value));
}

std::string LayerBuilder::constant(std::string_view suffix, Tensor value) const {
    std::string name = claim_name(draft.names, fmt::format("{}{}", layer.name, suffix));
    std::vector<UntrainedLayer>& untrained = draft.translation.model.untrained;
    if (!untrained.empty() && untrained.back().name == layer.name)
        untrained.back().constants.push_back(name);
    draft.shapes[name] = value.shape;
    graph().constants[name] = std::move(value);
    return name;
}

std::string LayerBuilder::add(const Operator& op, const std::vector<std::string>& inputs) const {
    if (graph().nodes.size() == max_layers)
        throw layer.error("the network is over the limit of {} operators", max_layers);
    std::vector<Shape> shapes;
    shapes.reserve(inputs.size());
    for (const std::string& input : inputs) shapes.push_back(draft.shapes.at(input));
    std::string name = claim_name(draft.names, layer.name + "." + lower_case(type_name(op)));
    draft.shapes[name] = at_place(layer.place(), [&] { return output_shape(op, shapes); });
    graph().nodes.push_back({name, op, inputs, {name}});
    return name;
}

void LayerBuilder::finish(std::string tensor, std::size_t index) const {
    if (std::ranges::count(layer.bottoms, tensor) > 0) tensor = add(Identity{}, {tensor});
    Node& node = graph().nodes.back();
    node.outputs = {layer.tops[index]};
    if (index == 0) node.name = layer.name;
    draft.shapes[layer.tops[index]] = draft.shapes.at(tensor);
}

}  // namespace espalier::caffe_format
