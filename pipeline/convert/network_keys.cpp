#include "pipeline/convert/network_keys.h"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>

#include "data/settings.h"
#include "formats/caffe/inputs.h"
#include "graph/shapes.h"

namespace espalier {
namespace {

using caffe_format::Field;
using caffe_format::Layer;
using caffe_format::Network;
using caffe_format::Rates;
using caffe_format::Translation;

/// A deployed network's batch says nothing about training. This one fits a detector in a few GB.
constexpr std::int64_t placeholder_batch = 8;

std::vector<const Layer*> losses_of(const Network& network) {
    std::vector<const Layer*> losses;
    for (const Layer& layer : network.layers) {
        if (layer.is_loss()) losses.push_back(&layer);
    }
    return losses;
}

const Layer& maker_of(const Network& network, const std::string& tensor) {
    return *std::ranges::find_if(network.layers, [&](const Layer& layer) {
        return std::ranges::count(layer.tops, tensor) > 0;
    });
}

/// Moves `output` to before its layer, if that has `type` and does not read an input.
bool step_back_over(const Network& network, std::string_view type, std::string& output) {
    const Layer& layer = maker_of(network, output);
    if (layer.type != type || maker_of(network, layer.bottoms[0]).is_source()) return false;
    output = layer.bottoms[0];
    return true;
}

/// A deployed network that ends in one Softmax or ArgMax classifies, and trains on what they read.
TrainedPart deployed_part(const Network& network, const std::vector<std::string>& own) {
    TrainedPart part;
    bool classifies = false;
    for (std::string output : own) {
        classifies = step_back_over(network, "ArgMax", output);
        if (own.size() == 1) classifies = step_back_over(network, "Softmax", output) || classifies;
        if (std::ranges::count(part.outputs, output) == 0) part.outputs.push_back(output);
    }
    if (part.outputs == own) {
        part.outputs.clear();
    } else {
        part.cut_reason = "Training needs the scores, so it is cut before its Softmax or ArgMax.";
    }
    if (classifies && own.size() == 1) {
        part.loss = Loss::cross_entropy;
    } else {
        part.loss_reason = "The network has no loss layer.";
    }
    return part;
}

DataFormat fitting_format(const Graph& graph, Loss loss) {
    if (graph.inputs[0].shape.size() != 4 || loss == Loss::mse || loss == Loss::l1)
        return DataFormat::npy;
    if (loss == Loss::match) return DataFormat::images;
    const Shape output = infer_shapes(graph, native_input_shapes(graph)).at(graph.outputs[0]);
    return output.size() > 2 && plane_size(output) > 1 ? DataFormat::masks : DataFormat::folder;
}

std::string_view layout_of(DataFormat format) {
    if (format == DataFormat::npy) return "train_x.npy, train_y.npy and the same for test";
    if (format == DataFormat::masks) return "images/ and masks/";
    return format == DataFormat::images ? "images, with no labels" : "a folder of images a class";
}

void write_databases(const DatabasePaths& databases, ConfigText& config) {
    config.key("format", data_format_names.of(DataFormat::lmdb));
    config.key("path", databases.pictures, "the data layer's");
    if (!databases.masks.empty()) config.key("masks_path", databases.masks);
    if (databases.test_pictures.empty())
        return config.comment("With no test_path, a tenth of those samples are the test split.");
    config.key("test_path", databases.test_pictures, "the test network's");
    if (!databases.test_masks.empty()) config.key("test_masks_path", databases.test_masks);
}

std::string lost_transforms(const Field& transform) {
    static const std::set<std::string> carried{
        "scale",  "mean_value", "mean_file",    "mirror",      "crop_size",
        "crop_h", "crop_w",     "resize_param", "force_color", "force_gray"};
    std::set<std::string> lost;
    for (const Field& field : transform.fields) {
        if (!carried.contains(field.name)) lost.insert(field.name);
    }
    if (lost.empty()) return "";
    return fmt::format("NOT CARRIED OVER from transform_param: {}", fmt::join(lost, ", "));
}

template <class Values>
std::string yaml_list(const Values& values) {
    return fmt::format("[{}]", fmt::join(values, ", "));
}

std::vector<Rates> rates_of(const Translation& translation, const Node& node) {
    std::vector<Rates> rates;
    for (const std::string& name : inputs_with(translation.model.graph, node, Role::parameter))
        rates.push_back(translation.rates.at(name));
    return rates;
}

/// `freeze` also stops a batch norm's statistics, and takes in the batch norm after a layer. So it
/// holds the batch norms with `use_global_stats`, and the layers at rate 0 that feed no other.
/// NVIDIA's and TI's Caffe go by the phase alone, and ignore that field.
std::vector<std::string> frozen_layers(const Network& network, const Translation& translation) {
    std::set<std::string> fixed_statistics;
    for (const Layer& layer : network.layers) {
        if (!translation.fork &&
            layer.settings.section("batch_norm_param").flag("use_global_stats", false))
            fixed_statistics.insert(layer.name);
    }
    const Graph& graph = translation.model.graph;
    const auto gathers_statistics = [&](const Node* node) {
        return node != nullptr && node->is<BatchNorm>() && !fixed_statistics.contains(node->name);
    };
    std::vector<std::string> names;
    for (const Node& node : graph.nodes) {
        const std::vector<Rates> rates = rates_of(translation, node);
        if (rates.empty() || gathers_statistics(&node)) continue;
        const bool still = std::ranges::all_of(rates, [](Rates each) { return each.lr == 0; });
        if (node.is<BatchNorm>() ||
            (still && !gathers_statistics(sole_reader(graph, node.outputs[0])))) {
            names.push_back(node.name);
        }
    }
    return names;
}

}  // namespace

TrainedPart choose_trained_part(const Network& network) {
    const std::vector<std::string> own = output_tensors(network, {});
    const caffe_format::Support support = check_support(network, own);
    if (!support.faults.empty()) {
        return {support.cut, Loss::match,
                fmt::format("It is cut before what Espalier cannot run ({}).",
                            fmt::join(support.faults, "; ")),
                "The network's own loss lies beyond the cut."};
    }
    const std::vector<const Layer*> losses = losses_of(network);
    if (losses.empty()) return deployed_part(network, own);
    static const std::map<std::string, Loss> equivalents{{"SoftmaxWithLoss", Loss::cross_entropy},
                                                         {"EuclideanLoss", Loss::mse},
                                                         {"L1Loss", Loss::l1}};
    if (losses.size() == 1 && own.size() == 1 && equivalents.contains(losses[0]->type))
        return {.loss = equivalents.at(losses[0]->type)};
    return {.loss_reason = losses.size() > 1
                               ? "The network has several losses, and a stage has one."
                               : fmt::format("{} has no equivalent.", losses[0]->type)};
}

const Layer& NetworkKeys::source() const {
    return maker_of(network, translation.model.graph.inputs[0].name);
}

void NetworkKeys::write_data(const DatabasePaths& databases) const {
    const Graph& graph = translation.model.graph;
    const Layer& source = this->source();
    const Field transform = source.settings.section("transform_param");
    const DataFormat format = fitting_format(graph, part.loss);
    if (format != DataFormat::npy && !databases.pictures.empty()) {
        write_databases(databases, config);
    } else {
        config.key("format", data_format_names.of(format), layout_of(format));
        config.key("path", data_placeholder, "PLACEHOLDER: your data");
        if (const std::string named = databases_of(source).pictures;
            !named.empty() && format != DataFormat::npy)
            config.comment(fmt::format("{} was not found. To read it, set format to lmdb.", named));
    }

    const Normalization convention = normalization_from_metadata(graph.metadata).value();
    config.key("scale", "1", "Caffe's pixels are 0 to 255");
    if (convention.channels == ChannelOrder::bgr)
        config.key("channels", "bgr", "and blue is first");
    if (!graph.metadata.contains("espalier.mean")) {
        config.key("mean", "[0]",
                   mean_file_of(source).empty()
                       ? "PLACEHOLDER: the network does not give its mean"
                       : "PLACEHOLDER: each channel's mean in the mean_file");
    } else if (!mean_file_of(source).empty()) {
        config.key("mean", yaml_list(convention.mean), "of each channel in the mean_file");
    } else if (transform.has("mean_value")) {
        config.key("mean", yaml_list(convention.mean), "mean_value");
    }
    if (convention.std[0] != 1) config.key("std", yaml_list(convention.std), "1 / its scale");
    config.comment(lost_transforms(transform));
    if (format == DataFormat::npy) return;

    const Shape& input = graph.inputs[0].shape;
    const Shape crop = cropped_to(source);
    const Shape resize = crop.empty() ? Shape{input[2], input[3]} : resized_to(source);
    if (!resize.empty())
        config.key("resize", yaml_list(resize), crop.empty() ? "the network's input" : "");
    if (!crop.empty()) config.key("crop", yaml_list(crop), "crop_size");
    if (transform.flag("mirror", data_settings(source).flag("mirror", false)))
        config.key("flip", "true", "mirror");
    for (const Layer* loss : losses_of(network)) {
        const Field settings = loss->settings.section("loss_param");
        if (part.loss == Loss::cross_entropy && settings.has("ignore_label"))
            config.key("ignore_label", std::to_string(settings.integer("ignore_label", 0)));
    }
}

void NetworkKeys::write_batch_and_loss() const {
    if (const std::int64_t batch = data_settings(source()).integer("batch_size", 0); batch > 0) {
        config.key("batch", std::to_string(batch), "batch_size, of one GPU");
    } else {
        config.key("batch", std::to_string(placeholder_batch),
                   "PLACEHOLDER: the network gives no batch_size");
    }
    config.comment(part.loss_reason);
    config.key("loss", loss_names.of(part.loss),
               part.loss == Loss::match ? "towards the unpruned model's outputs" : "");
    for (const Layer* loss : losses_of(network)) {
        const Field settings = loss->settings.section("loss_param");
        const std::vector<double> weight = loss->settings.numbers("loss_weight");
        const bool is_mean = part.loss == Loss::cross_entropy && settings.flag("normalize", true) &&
                             settings.text("normalization", "VALID") == "VALID" &&
                             (weight.empty() || weight[0] == 1);
        if (!is_mean && part.loss != Loss::match)
            config.comment(
                "This loss is a plain mean, and Caffe's was scaled otherwise: check lr.");
    }
}

void NetworkKeys::write_freeze() const {
    const std::vector<std::string> names = frozen_layers(network, translation);
    if (names.empty()) return;
    config.comment("lr_mult: 0, or use_global_stats: true");
    config.names("freeze", names);
}

void NetworkKeys::write_multipliers() const {
    const std::vector<std::string> frozen = frozen_layers(network, translation);
    std::map<std::tuple<ParameterKind, double, double>, std::vector<std::string>> groups;
    for (const Node& node : translation.model.graph.nodes) {
        if (std::ranges::count(frozen, node.name) > 0) continue;
        const std::vector<Rates> rates = rates_of(translation, node);
        for (std::size_t i = 0; i < rates.size(); ++i) {
            const ParameterKind kind = i == 0 ? ParameterKind::weight : ParameterKind::bias;
            if (rates[i] != Rates{})
                groups[{kind, rates[i].lr, rates[i].decay}].push_back(node.name);
        }
    }
    if (groups.empty()) return;
    config.key("multipliers", "", "each layer's param; the rest have 1 and 1");
    for (const auto& [group, layers] : groups) {
        const auto& [kind, lr, decay] = group;
        config.key("  - parameters", parameter_kind_names.of(kind));
        config.key("    lr_mult", fmt::format("{}", lr));
        config.key("    decay_mult", fmt::format("{}", decay));
        config.names("    layers", layers);
    }
}

}  // namespace espalier
