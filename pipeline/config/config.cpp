#include "pipeline/config/config.h"

#include <algorithm>

#include "base/files.h"
#include "pipeline/config/data_keys.h"
#include "pipeline/config/fields.h"
#include "pipeline/config/overrides.h"
#include "pipeline/config/profile.h"
#include "pipeline/config/sections.h"

namespace espalier {
namespace {

constexpr std::uint64_t max_config_bytes = 1'000'000;

void board_keys(Fields& fields, BoardChoice& choice) {
    fields.required("board", choice.board, board_name());
    fields.optional("host", choice.host, name_text());
}

/// A name alone, or a section with a host.
ValueType<BoardChoice> board_choice() {
    return {[](const Yaml& yaml) {
                return yaml.kind == Yaml::Kind::map ? section(board_keys).read(yaml)
                                                    : BoardChoice{board_name().read(yaml)};
            },
            [](const BoardChoice& choice) {
                return choice.host ? section(board_keys).write(choice)
                                   : board_name().write(choice.board);
            }};
}

void noise_keys(Fields& fields, SaltAndPepper& noise) {
    fields.optional("train", noise.train, number(share));
    fields.optional("test", noise.test, number(share));
}

/// One share for both splits, or a section with one for each.
ValueType<SaltAndPepper> salt_and_pepper() {
    return {[](const Yaml& yaml) {
                if (yaml.kind == Yaml::Kind::map) return section(noise_keys).read(yaml);
                const double both = number(share).read(yaml);
                return SaltAndPepper{both, both};
            },
            [](const SaltAndPepper& noise) { return section(noise_keys).write(noise); }};
}

void data_keys(Fields& fields, DataSettings& data) {
    Normalization& normalization = data.normalization;
    fields.required("format", data.format, data_format());
    fields.required("path", data.path, file_path());
    fields.only_if(data.format == DataFormat::lmdb, "format: lmdb", [&] {
        fields.optional("test_path", data.test_path, file_path());
        fields.optional("masks_path", data.masks_path, file_path());
        fields.optional("test_masks_path", data.test_masks_path, file_path());
    });
    fields.check(data.test_masks_path.has_value() == (data.test_path && data.masks_path),
                 data.test_masks_path ? "test_masks_path" : "test_path",
                 "test_masks_path goes with both test_path and masks_path\n"
                 "  give all three, or only one of those two");
    fields.optional("scale", normalization.scale, number(positive));
    fields.optional("channels", normalization.channels, one_of(channel_order_names));
    fields.optional("mean", normalization.mean, list_of(number(any_value), 1));
    fields.optional("std", normalization.std, list_of(number(positive), 1));
    std::optional<bool> normalized = data.normalized ? std::optional(true) : std::nullopt;
    fields.optional("normalized", normalized, boolean());
    data.normalized = normalized.value_or(false);
    fields.check(
        !data.normalized || (data.format == DataFormat::npy && normalization == Normalization{}),
        "normalized",
        "normalized is for arrays that the model takes as they are\n"
        "  remove it, or else scale, channels, mean and std");
    fields.if_any("resize", data.resize, tensor_shape(1));
    fields.if_any("crop", data.crop, tensor_shape(1));
    fields.optional("letterbox", data.letterbox, boolean());
    fields.optional("flip", data.flip, boolean());
    fields.optional("salt_and_pepper", data.salt_and_pepper, salt_and_pepper());
    fields.optional("test_fraction", data.test_fraction, number(proper_fraction));
    fields.optional("test_last", data.test_last, whole_number(1));
    fields.check(!data.test_fraction || !data.test_last, "test_last",
                 "test_fraction and test_last are both given\n  remove one, or set it to null");
    fields.optional("validation", data.validation, number(proper_fraction));
    fields.optional("set_aside", data.set_aside, number(proper_fraction));
    fields.check(!data.validation || !data.set_aside, "set_aside",
                 "validation and set_aside are both given\n  remove one, or set it to null");
    fields.optional("ignore_label", data.ignore_label, whole_number(-max_count));
    classes_key(fields, data);
}

void export_keys(Fields& fields, ExportSettings& exported) {
    Quantization& quantization = exported.quantization;
    fields.optional("encoding", exported.encoding, one_of(encoding_names));
    fields.optional("quantize", quantization.precision, one_of(precision_names));
    fields.only_if(exported.quantizes(), "quantize: int8", [&] {
        fields.optional("per_channel", quantization.per_channel, boolean());
        fields.optional("power_of_two", quantization.power_of_two, boolean());
        fields.optional("symmetric", quantization.symmetric, boolean());
        fields.optional("weight_bits", quantization.weight_bits, whole_number(7, 8));
        fields.optional("float_layers", quantization.float_layers, boolean());
        fields.if_any("exclude", quantization.exclude, list_of(name_text()));
        fields.optional("calibration_samples", quantization.calibration_samples, whole_number(1));
    });
    fields.optional("half", exported.half, boolean());
    fields.check(!exported.in_halves() || !exported.quantizes(), "half",
                 "half is for a model in floats, and this one is to be int8\n  remove this key");
}

void export_keys_after_int8(Fields& fields, ExportSettings& exported) {
    exported.quantization.precision = Precision::int8;
    export_keys(fields, exported);
    fields.check(exported.quantizes(), "quantize",
                 "a stage makes the model int8, so the export is too\n  remove this key");
}

constexpr Range score{[](double x) { return x >= 0; }, "of 0 or more", true};
constexpr Range score_or_none{score.holds, "of 0 or more, `{drop: 0.01}` or `none`", true};

void drop_keys(Fields& fields, AccuracyFloor& floor) {
    floor.relative = true;
    fields.required("drop", floor.value, number(score));
}

void score_keys(Fields& fields, ScoreSettings& own) {
    fields.required("command", own.command, name_text());
    fields.check(own.command.find('\0') == std::string::npos, "command",
                 "command has a NUL character in it");
    fields.optional("folder", own.folder, file_path());
    fields.optional("timeout_s", own.timeout_s, number(duration));
}

/// A score, a section with the most that may be lost, or `none`. Only a command's may be negative.
ValueType<AccuracyFloor> accuracy_floor(bool of_a_command) {
    constexpr Range any_score{any_value.holds, "like 0.5, `{drop: 0.01}` or `none`", true};
    return {[=](const Yaml& yaml) {
                if (yaml.kind == Yaml::Kind::map) return section(drop_keys).read(yaml);
                if (lower_case(yaml.text) == "none") return AccuracyFloor{.off = true};
                return AccuracyFloor{number(of_a_command ? any_score : score_or_none).read(yaml)};
            },
            [](const AccuracyFloor& floor) {
                if (floor.off) return name_text().write("none");
                return floor.relative ? section(drop_keys).write(floor)
                                      : number(score).write(floor.value);
            }};
}

void timing_keys(Fields& fields, TimingSettings& timing) {
    fields.optional("shapes", timing.shapes, list_of(tensor_shape(2)));
    fields.optional("runs", timing.runs, whole_number(1, 1'000'000));
    fields.optional("seconds", timing.seconds, number(duration));
    fields.check(!timing.runs || !timing.seconds, "seconds",
                 "runs and seconds are both given\n  remove one");
    fields.optional("budget_ms", timing.limits.budget_ms, number(positive));
    fields.optional("max_memory", timing.limits.memory_bytes, byte_count());
    fields.optional("max_file_size", timing.limits.file_bytes, byte_count());
    fields.optional("command", timing.command, name_text());
}

void config_keys(Fields& fields, Config& config) {
    fields.optional("seed", config.seed, seed_number());
    fields.optional("data", config.data, section(data_keys));
    fields.optional("model", config.model, model_section());
    fields.optional("stages", config.stages, stage_list());
    if (config.trains_in_int8()) config.exported.quantization.precision = Precision::int8;
    fields.optional("export", config.exported,
                    section(config.trains_in_int8() ? export_keys_after_int8 : export_keys));
    fields.optional("score", config.score, section(score_keys));
    fields.optional("accuracy_floor", config.accuracy_floor,
                    accuracy_floor(config.score.has_value()));
    fields.optional("boards", config.boards, list_of(board_choice()));
    fields.optional("timing", config.timing, section(timing_keys));

    fields.check(config.data || config.model || config.score, "model",
                 "the config has no model and no data\n  configs/quickstart.yaml is an example");
    fields.check(!config.exported.in_halves() || !config.score, "score",
                 "a score command gets an ONNX file in floats, so it cannot score export.half\n"
                 "  remove one of the two");
    const auto is_repeated = [&](const BoardChoice& choice) {
        return std::ranges::count(config.boards, choice) > 1;
    };
    fields.check(std::ranges::none_of(config.boards, is_repeated), "boards",
                 "a board is listed twice");
    const Limits& limits = config.timing.limits;
    fields.check(limits == Limits{} || !config.boards.empty() || config.budget_stage(), "timing",
                 fmt::format("{} is given, and no board would check it\n  add `boards: [host]`",
                             limits.budget_ms      ? "budget_ms"
                             : limits.memory_bytes ? "max_memory"
                                                   : "max_file_size"));
}

const Yaml& entry_or_self(const Yaml& map, std::string_view key) {
    const Yaml* entry = map.find(key);
    return entry != nullptr ? *entry : map;
}

ConfigPlaces find_places(const Yaml& root) {
    ConfigPlaces places{.file = root.source->name,
                        .data = entry_or_self(root, "data").place(),
                        .model = entry_or_self(root, "model").place(),
                        .boards = entry_or_self(root, "boards").place(),
                        .timing = entry_or_self(root, "timing").place(),
                        .exported = entry_or_self(root, "export").place(),
                        .accuracy_floor = entry_or_self(root, "accuracy_floor").place(),
                        .score = entry_or_self(root, "score").place()};
    if (const Yaml* stages = root.find("stages")) {
        for (const Yaml& stage : stages->items) {
            places.stages.push_back(stage.place());
            places.sparsity.push_back(entry_or_self(stage, "sparsity").place());
        }
    }
    return places;
}

NetworkPlaces network_places(const Yaml& model) {
    NetworkPlaces places{.outputs = entry_or_self(model, "outputs").place()};
    for (const Yaml* layer : list_items(*model.find("layers"))) {
        places.layers.push_back(layer->place());
    }
    return places;
}

std::optional<std::size_t> find_stage(const std::vector<StageSettings>& stages,
                                      const auto& wanted) {
    const auto found = std::ranges::find_if(stages, wanted);
    return found == stages.end() ? std::nullopt
                                 : std::optional<std::size_t>(found - stages.begin());
}

}  // namespace

std::optional<std::size_t> Config::budget_stage() const {
    return find_stage(stages, &StageSettings::has_budget);
}

std::optional<std::size_t> Config::first_pruning_stage() const {
    return find_stage(stages,
                      [](const StageSettings& stage) { return stage.sparsity.has_value(); });
}

bool Config::learns_from_targets() const {
    return std::ranges::any_of(stages, [](const StageSettings& stage) {
        return stage.trains() && stage.loss != Loss::match;
    });
}

Config load_config(const std::filesystem::path& path, const std::vector<std::string>& overrides) {
    for (const std::string_view extension : {".onnx", ".pack", ".ckpt", ".caffemodel"}) {
        if (lower_case(path.extension().string()) != extension) continue;
        throw InputError(
            "{}: this is a model, and a config is needed\n"
            "  give a YAML file, and name the model in its model.from",
            path.string());
    }
    return parse_config(read_file(path, max_config_bytes), path, overrides);
}

Config parse_config(std::string_view bytes, const std::filesystem::path& path,
                    const std::vector<std::string>& overrides) {
    Yaml root = parse_yaml(bytes, {path.string(), path.parent_path()});
    root.key = "the config";
    if (root.kind == Yaml::Kind::map || root.kind == Yaml::Kind::null) {
        for (const std::string& assignment : overrides) apply_override(root, assignment);
    }
    Config config = section(config_keys).read(root);
    config.places = find_places(root);
    if (config.score && !config.score->folder) {
        config.score->folder =
            file_path().read({.kind = Yaml::Kind::scalar, .text = ".", .source = root.source});
    }
    if (config.model && !config.model->from) {
        config.network =
            build_network(*config.model, config.seed, network_places(*root.find("model")));
    }
    return config;
}

std::string resolved_yaml(const Config& config) {
    return format_yaml(section(config_keys).write(config));
}

}  // namespace espalier
