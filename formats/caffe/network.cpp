#include "formats/caffe/network.h"

#include <algorithm>
#include <map>

#include "base/names.h"

namespace espalier::caffe_format {
namespace {

constexpr std::size_t max_connections = 256;
constexpr std::size_t max_name_bytes = 1024;

struct State {
    std::string phase;
    std::int64_t level;
    std::vector<std::string> stages;
};

std::string phase_of(const Field& section, std::string_view fallback) {
    std::string phase = section.text("phase", fallback);
    if (phase == "TRAIN" || phase == "TEST") return phase;
    throw section.error("phase is '{}', and must be TRAIN or TEST", phase);
}

bool meets(const State& state, const Field& rule) {
    const auto is_on = [&](const std::string& stage) {
        return std::ranges::count(state.stages, stage) > 0;
    };
    return phase_of(rule, state.phase) == state.phase &&
           rule.integer("min_level", state.level) <= state.level &&
           rule.integer("max_level", state.level) >= state.level &&
           std::ranges::all_of(rule.texts("stage"), is_on) &&
           std::ranges::none_of(rule.texts("not_stage"), is_on);
}

bool is_included(const Layer& layer, const State& state) {
    const auto is_met = [&](const Field* rule) { return meets(state, *rule); };
    const std::vector<const Field*> include = layer.settings.sections("include");
    return (include.empty() || std::ranges::any_of(include, is_met)) &&
           std::ranges::none_of(layer.settings.sections("exclude"), is_met);
}

/// INNER_PRODUCT becomes InnerProduct.
std::string upgraded_type(const std::string& old) {
    static const std::map<std::string, std::string> irregular{{"ARGMAX", "ArgMax"},
                                                              {"LRN", "LRN"},
                                                              {"RELU", "ReLU"},
                                                              {"SOFTMAX_LOSS", "SoftmaxWithLoss"},
                                                              {"TANH", "TanH"}};
    if (irregular.contains(old)) return irregular.at(old);
    std::string type;
    for (std::size_t i = 0; i < old.size(); ++i) {
        const bool starts_word = i == 0 || old[i - 1] == '_';
        if (old[i] != '_') type += starts_word ? old.substr(i, 1) : lower_case(old.substr(i, 1));
    }
    return type;
}

Layer layer_from(const Field& settings) {
    Layer layer{settings.text("name"), settings.text("type"), settings.texts("bottom"),
                settings.texts("top"), settings};
    if (layer.type.empty()) throw layer.error("it has no type");
    if (settings.name == "layers") layer.type = upgraded_type(layer.type);
    if (layer.name.empty()) layer.name = layer.tops.empty() ? layer.type : layer.tops[0];
    return layer;
}

/// The `input` fields at the top of a deployed network, as the layer that has replaced them.
Layer input_layer(const Field& net) {
    Layer layer{"input", "Input", {}, net.texts("input"), *net.all("input")[0]};
    Field shapes = layer.settings.section("input_param");
    for (const Field* shape : net.sections("input_shape"))
        shapes.fields.emplace_back(*shape).name = "shape";
    const std::vector<const Field*> sizes = net.all("input_dim");
    for (std::size_t i = 0; i < sizes.size(); ++i) {
        if (i % 4 == 0) shapes.fields.push_back(layer.settings.section("shape"));
        shapes.fields.back().fields.emplace_back(*sizes[i]).name = "dim";
    }
    if (sizes.size() % 4 != 0)
        throw sizes[0]->error("there are {} input_dim values, and an input needs 4", sizes.size());
    layer.settings.fields = {shapes};
    return layer;
}

void check_limits(const Layer& layer) {
    if (layer.bottoms.size() + layer.tops.size() > max_connections)
        throw layer.error("it is over the limit of {} bottoms and tops", max_connections);
    const auto is_long = [](const std::string& name) { return name.size() > max_name_bytes; };
    if (is_long(layer.name) || std::ranges::any_of(layer.tops, is_long))
        throw layer.settings.error("a name is over the limit of {} bytes", max_name_bytes);
    if (std::ranges::count(layer.tops, "") > 0) throw layer.error("a top has no name");
}

Network included_layers(const std::filesystem::path& path, const Field& net, bool tests = false) {
    std::vector<Layer> layers;
    if (net.has("input")) layers.push_back(input_layer(net));
    if (net.has("layer") && net.has("layers"))
        throw net.all("layers")[0]->error("'layers' cannot be mixed with 'layer'");
    const std::vector<const Field*> written = net.sections(net.has("layer") ? "layer" : "layers");
    if (written.empty()) {
        throw InputError("{}: it has no layers\n  {}", *net.file,
                         net.has("base_lr") ? "it is a solver file, which espalier convert reads"
                                            : "give a Caffe network's .prototxt");
    }
    if (written.size() > max_layers)
        throw written[max_layers]->error("it is over the limit of {} layers", max_layers);
    for (const Field* settings : written) layers.push_back(layer_from(*settings));
    std::ranges::for_each(layers, check_limits);

    const Field given = net.section("state");
    const bool trains = !tests && std::ranges::any_of(layers, &Layer::is_loss);
    const State state{phase_of(given, trains ? "TRAIN" : "TEST"), given.integer("level", 0),
                      given.texts("stage")};
    if (state.stages.size() > max_connections)
        throw given.error("it is over the limit of {} stages", max_connections);
    std::erase_if(layers, [&](const Layer& layer) { return !is_included(layer, state); });
    return {.path = path, .layers = std::move(layers), .trains = state.phase == "TRAIN"};
}

std::set<std::string> unknown_fields(const Field& net) {
    static const std::set<std::string> known{"name",
                                             "input",
                                             "input_shape",
                                             "input_dim",
                                             "layer",
                                             "layers",
                                             "state",
                                             "force_backward",
                                             "debug_info",
                                             "reduce_buckets",
                                             "global_grad_scale"};
    std::set<std::string> names;
    for (const Field& field : net.fields) {
        if (!known.contains(field.name) && !field.name.starts_with("default_"))
            names.insert(field.name);
    }
    return names;
}

void name_values(std::vector<Layer>& layers) {
    std::set<std::string> tensors;
    std::map<std::string, const std::string*> keeper;
    std::set<std::string> inputs;
    for (const Layer& layer : layers) {
        for (const std::string& top : layer.tops) {
            if (!inputs.contains(top)) keeper[top] = &top;
            if (layer.is_source()) inputs.insert(top);
            tensors.insert(top);
        }
    }
    std::set<std::string> names;
    std::map<std::string, std::string> latest;
    for (Layer& layer : layers) {
        if (!layer.is_source()) layer.name = claim_name(names, layer.name);
        for (std::string& bottom : layer.bottoms) {
            if (!latest.contains(bottom))
                throw layer.error("no layer before it makes its bottom '{}'", bottom);
            bottom = latest.at(bottom);
        }
        for (std::string& top : layer.tops) {
            std::string& value = latest[top];
            if (keeper.at(top) != &top) top = claim_name(tensors, overwritten_name(layer.name));
            value = top;
        }
    }
}

std::string tensor_called(const Network& network, const std::string& name) {
    std::vector<std::string> known;
    const Layer* named = nullptr;
    for (const Layer& layer : network.layers) {
        if (layer.is_source() || layer.is_dropped() || layer.tops.empty()) continue;
        if (std::ranges::count(layer.tops, name) > 0) return name;
        if (layer.name == name) named = &layer;
        known.insert(known.end(), {layer.tops[0], layer.name});
    }
    if (named != nullptr) return named->tops[0];
    throw InputError("{}: no layer makes an output called '{}'\n  the nearest name is '{}'",
                     network.path.string(), name, nearest_word(name, known));
}

/// A loss's last bottom is its target.
std::vector<std::string> predictions(const Network& network) {
    std::vector<std::string> tensors;
    std::set<std::string> seen;
    for (const Layer& layer : network.layers) {
        for (std::size_t i = 0; layer.is_loss() && i < layer.bottoms.size(); ++i) {
            const bool is_target = i > 0 && i + 1 == layer.bottoms.size();
            if (!is_target && seen.insert(layer.bottoms[i]).second)
                tensors.push_back(layer.bottoms[i]);
        }
    }
    return tensors;
}

std::vector<std::string> unread_blobs(const Network& network) {
    std::set<std::string> read;
    for (const Layer& layer : network.layers) {
        if (!layer.is_dropped() || layer.type == "Silence")
            read.insert(layer.bottoms.begin(), layer.bottoms.end());
    }
    std::vector<std::string> tensors;
    for (const Layer& layer : network.layers) {
        if (layer.is_source() || layer.is_dropped()) continue;
        std::ranges::copy_if(layer.tops, std::back_inserter(tensors),
                             [&](const std::string& top) { return !read.contains(top); });
    }
    return tensors;
}

}  // namespace

bool Layer::is_source() const {
    return bottoms.empty() && (type == "Input" || type == "Python" || type.ends_with("Data"));
}

bool Layer::is_loss() const {
    return type.ends_with("Loss");
}

bool Layer::is_dropped() const {
    return is_loss() || type.ends_with("Accuracy") || type == "DetectionEvaluate" ||
           type == "Silence";
}

std::string Layer::place() const {
    return fmt::format("{}: layer '{}'", settings.place(), name);
}

const Field* inline_network(const Field& solver) {
    for (const char* key : {"train_net_param", "net_param"}) {
        if (solver.has(key)) return solver.sections(key)[0];
    }
    return nullptr;
}

Network read_network(const std::filesystem::path& path) {
    const Field file = read_prototxt(path);
    const Field* inner = inline_network(file);
    const Field& net = inner != nullptr ? *inner : file;
    Network network = included_layers(path, net);
    network.ignored = unknown_fields(net);
    name_values(network.layers);
    return network;
}

std::vector<Layer> test_sources(const std::filesystem::path& path) {
    const Field file = read_prototxt(path);
    const Field* inner = inline_network(file);
    std::vector<Layer> layers =
        included_layers(path, inner != nullptr ? *inner : file, true).layers;
    std::erase_if(layers, [](const Layer& layer) { return !layer.is_source(); });
    return layers;
}

std::vector<std::string> output_tensors(const Network& network,
                                        const std::vector<std::string>& names) {
    std::vector<std::string> tensors;
    for (const std::string& name : names) {
        const std::string tensor = tensor_called(network, name);
        if (std::ranges::count(tensors, tensor) > 0)
            throw InputError("{}: the output '{}' is named twice", network.path.string(), name);
        tensors.push_back(tensor);
    }
    if (tensors.empty()) tensors = predictions(network);
    if (tensors.empty()) tensors = unread_blobs(network);
    if (tensors.empty()) throw InputError("{}: no layer makes an output", network.path.string());
    return tensors;
}

std::vector<const Layer*> needed_layers(const Network& network,
                                        const std::vector<std::string>& outputs) {
    std::set<std::string> needed(outputs.begin(), outputs.end());
    const auto is_needed = [&](const std::string& top) { return needed.contains(top); };
    std::vector<const Layer*> layers;
    for (auto layer = network.layers.rbegin(); layer != network.layers.rend(); ++layer) {
        if (std::ranges::none_of(layer->tops, is_needed)) continue;
        needed.insert(layer->bottoms.begin(), layer->bottoms.end());
        layers.push_back(&*layer);
    }
    std::ranges::reverse(layers);
    return layers;
}

std::string overwritten_name(const std::string& layer) {
    return layer + ".output";
}

std::string claim_name(std::set<std::string>& taken, const std::string& wanted) {
    std::string name = wanted;
    while (!taken.insert(name).second) name = fmt::format("{}_{}", name, taken.size());
    return name;
}

}  // namespace espalier::caffe_format
