#include "pipeline/model/model_classes.h"

#include <algorithm>
#include <array>

#include "graph/shapes.h"
#include "pipeline/config/yaml.h"
#include "pipeline/model/model_and_data.h"
#include "pipeline/report/figures.h"
#include "trainer/objective.h"

namespace espalier {
namespace {

/// Ultralytics writes the first, and Hugging Face's configs call them by the last.
constexpr std::array foreign_name_keys{"names", "class_names", "classes", "labels", "id2label"};

std::optional<std::int64_t> count_classes(const Graph& graph) {
    try {
        const Graph scored = graph_for_loss(graph, Loss::cross_entropy);
        const Shape logits =
            infer_shapes(scored, workable_input_shapes(scored)).at(scored.outputs[0]);
        if (logits.size() >= 2) return logits[1];
    } catch (const InputError&) {  // `check_data` says why, if the data has labels.
    }
    return std::nullopt;
}

/// Python's and JSON's lists and maps are YAML too. Empty unless `text` has just `count` names.
std::vector<std::string> parse_foreign_names(const std::string& text, std::int64_t count) {
    if (text.find_first_of("[{") != text.find_first_not_of(" \t\r\n")) {
        std::string lines = text;
        if (lines.find('\n') == std::string::npos) std::ranges::replace(lines, ',', '\n');
        std::vector<std::string> names = split_class_names(lines);
        for (std::string& name : names) name.erase(0, name.find_first_not_of(' '));
        return std::ssize(names) == count ? names : std::vector<std::string>();
    }
    Yaml yaml;
    try {
        yaml = parse_yaml(text, {"metadata"});
    } catch (const InputError&) {  // The key holds something else.
    }
    if (std::ssize(yaml.items) != count) return {};
    std::vector<std::string> names(count);
    for (std::int64_t i = 0; i < count; ++i) {
        const Yaml& item = yaml.items[i];
        // torchvision's class_to_idx has the name first.
        const bool number_first = yaml.kind == Yaml::Kind::list || number_named(item.key);
        const auto number =
            yaml.kind == Yaml::Kind::list ? i : number_named(number_first ? item.key : item.text);
        if (!number || *number >= count || item.kind != Yaml::Kind::scalar) return {};
        names[*number] = number_first ? item.text : item.key;
    }
    return names;
}

}  // namespace

bool starts_untrained(const Config& config) {
    if (!config.model) return false;
    if (config.model->from) return has_only_fillers(model_file_of(config));
    return std::ranges::none_of(
        config.model->layers, [](const LayerSettings& layer) { return layer.weights.has_value(); });
}

std::optional<std::string> chance_warning(const Graph& graph, const Scores& scores) {
    constexpr double widest_margin = 0.15;
    if (scores.map50 && scores.map50->value < 0.05) {
        return fmt::format(
            "the model as loaded has an mAP50 of only {}\n  check data.mean, data.std, "
            "data.channels and "
            "model.detector, and that the labels number the classes as its training did",
            format_percent(scores.map50->value));
    }
    if (!scores.accuracy || scores.mean_iou || scores.accuracy->margin.value_or(1) > widest_margin)
        return std::nullopt;
    const auto classes = static_cast<double>(classes_of(graph).count.value_or(2));
    // A tenth of the way from guessing to perfect.
    if (scores.accuracy->value > 0.1 + 0.9 / classes) return std::nullopt;
    return fmt::format(
        "the model as loaded has an accuracy of {}, about what guessing among {} classes gives\n"
        "  check data.mean and data.std, and that data.classes numbers the classes as its training "
        "did",
        format_percent(scores.accuracy->value), classes);
}

std::optional<std::int64_t> count_named_classes(const Graph& graph) {
    for (const char* key : foreign_name_keys) {
        const auto entry = graph.metadata.find(key);
        if (entry == graph.metadata.end()) continue;
        try {
            const Yaml names = parse_yaml(entry->second, {"metadata"});
            if (!names.items.empty()) return std::ssize(names.items);
        } catch (const InputError&) {  // The key holds something else.
        }
    }
    return std::nullopt;
}

ModelClasses classes_of(const Graph& graph, const std::optional<Detector>& detector) {
    ModelClasses classes{detector ? detector->classes : count_classes(graph)};
    if (detector && !classes.count) classes.count = count_named_classes(graph);
    if (const auto own = graph.metadata.find(class_names_key); own != graph.metadata.end()) {
        classes.names = split_class_names(own->second);
        return classes;
    }
    const int background = detector && detector->background ? 1 : 0;
    for (const char* key : foreign_name_keys) {
        const auto entry = graph.metadata.find(key);
        if (entry != graph.metadata.end() && classes.count && classes.names.empty())
            classes.names = parse_foreign_names(entry->second, *classes.count + background);
    }
    if (!classes.names.empty())
        classes.names.erase(classes.names.begin(), classes.names.begin() + background);
    return classes;
}

void record_class_names(Graph& graph, const Config& config, std::vector<std::string>& warnings) {
    ModelClasses classes = classes_of(graph);
    if (!classes.count || !config.data) return;
    classes.untrained = starts_untrained(config);
    const bool learns = targets_wanted(config) == Wanted::labels;
    std::vector<std::string> names;
    try {
        if (learns || classes.untrained)
            names =
                at_place(config.places.data, [&] { return names_to_learn(*config.data, classes); });
    } catch (const InputError&) {
        if (learns) throw;  // Otherwise the labels may not be needed, which loading decides.
    }
    if (names.empty()) names = classes.names;
    if (names.empty()) return;
    graph.metadata[class_names_key] = join_class_names(names);
    if (classes.names.empty() || names == classes.names) return;

    for (const char* key : foreign_name_keys) {
        const auto entry = graph.metadata.find(key);
        if (entry != graph.metadata.end() &&
            !parse_foreign_names(entry->second, *classes.count).empty())
            graph.metadata.erase(entry);
    }
    const DataSettings& data = *config.data;
    if (data.sorted_classes || !data.named_classes.empty()) return;
    warnings.push_back(fmt::format(
        "{}: the model knows none of these classes, and will learn them in place of its own\n"
        "  it has {}, and the data has {}",
        config.places.data, some_names(classes.names), some_names(names)));
}

}  // namespace espalier
