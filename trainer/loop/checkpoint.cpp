#include "trainer/loop/checkpoint.h"

#include <loop/checkpoint.pb.h>

#include <algorithm>

#include "base/files.h"
#include "base/hash.h"
#include "formats/onnx.h"
#include "kernels_cl/train/conv/gemm.h"

namespace espalier {
namespace {

constexpr std::string_view magic = "espalier checkpoint";
constexpr std::uint32_t version = 1;

using StoredValues = google::protobuf::RepeatedPtrField<stored::Values>;

void store(const NamedValues& named, StoredValues& list) {
    for (const auto& [name, values] : named) {
        stored::Values& entry = *list.Add();
        entry.set_name(name);
        entry.mutable_values()->Add(values.begin(), values.end());
    }
}

NamedValues restore(const StoredValues& list, const Graph& graph) {
    NamedValues named;
    for (const stored::Values& entry : list) {
        const auto constant = graph.constants.find(entry.name());
        if (constant == graph.constants.end() ||
            std::ssize(constant->second.values) != entry.values_size()) {
            throw InputError("the optimiser's state for '{}' does not fit the model", entry.name());
        }
        named[entry.name()].assign(entry.values().begin(), entry.values().end());
    }
    return named;
}

void store(const Scores& scores, stored::Scores& entry) {
    if (scores.accuracy) entry.set_accuracy(scores.accuracy->value);
    if (scores.mean_iou) entry.set_mean_iou(scores.mean_iou->value);
    if (scores.rmse) entry.set_rmse(scores.rmse->value);
    if (scores.decisions_kept) entry.set_decisions_kept(scores.decisions_kept->value);
    if (scores.agreement) entry.set_agreement(scores.agreement->value);
    if (scores.new_boxes) entry.set_new_boxes(scores.new_boxes->value);
    if (scores.map50) entry.set_map50(scores.map50->value);
    if (scores.map) entry.set_map(scores.map->value);
    for (const Metric& metric : all_metrics) {
        const std::optional<Score>& score = scores.*metric.field;
        if (!score || !score->margin) continue;
        stored::Uncertainty& uncertainty = *entry.add_uncertainties();
        uncertainty.set_score(std::string(metric.key));
        uncertainty.set_margin(*score->margin);
        uncertainty.mutable_replicates()->Add(score->replicates.begin(), score->replicates.end());
    }
}

Scores scores_of(const auto& record) {
    if (!record.has_scores()) return {.accuracy = Score{record.accuracy()}};
    const stored::Scores& entry = record.scores();
    const auto given = [](bool has, double value) {
        return has ? std::optional(Score{value}) : std::nullopt;
    };
    Scores scores{given(entry.has_accuracy(), entry.accuracy()),
                  given(entry.has_mean_iou(), entry.mean_iou()),
                  given(entry.has_rmse(), entry.rmse()),
                  given(entry.has_decisions_kept(), entry.decisions_kept()),
                  given(entry.has_agreement(), entry.agreement()),
                  given(entry.has_new_boxes(), entry.new_boxes()),
                  given(entry.has_map50(), entry.map50()),
                  given(entry.has_map(), entry.map())};
    for (const stored::Uncertainty& uncertainty : entry.uncertainties()) {
        const auto metric = std::ranges::find(all_metrics, uncertainty.score(), &Metric::key);
        if (metric == all_metrics.end() || !(scores.*metric->field)) continue;
        Score& score = *(scores.*metric->field);
        score.margin = uncertainty.margin();
        score.replicates.assign(uncertainty.replicates().begin(), uncertainty.replicates().end());
    }
    return scores;
}

void store(const TrainingTuning& tuning, stored::Tuning& message) {
    message.set_device(tuning.device);
    for (const auto& [kernel, values] : tuning.gemm) {
        for (const auto& [name, value] : values) {
            stored::Tuning::GemmParameter& entry = *message.add_gemm();
            entry.set_kernel(kernel);
            entry.set_name(name);
            entry.set_value(value);
        }
    }
    for (const auto& [work, method] : tuning.methods) {
        stored::Tuning::Method& entry = *message.add_methods();
        entry.set_work(work);
        entry.set_library(method == ConvMethod::library);
    }
}

TrainingTuning restore(const stored::Tuning& message) {
    TrainingTuning tuning{message.device()};
    for (const stored::Tuning::GemmParameter& entry : message.gemm())
        tuning.gemm[entry.kernel()][entry.name()] = entry.value();
    for (const stored::Tuning::Method& entry : message.methods())
        tuning.methods[entry.work()] = entry.library() ? ConvMethod::library : ConvMethod::fused;
    if (!is_usable(tuning.gemm))
        throw InputError("its tuning of CLBlast is incomplete or out of range");
    return tuning;
}

void store(const std::vector<LayerTarget>& targets, stored::LayerTargets& message) {
    for (const LayerTarget& chosen : targets) {
        stored::LayerTargets::Entry& entry = *message.add_entries();
        entry.set_layer(chosen.layers);
        entry.set_target(chosen.target);
    }
}

std::vector<LayerTarget> restore(const stored::LayerTargets& message) {
    std::vector<LayerTarget> targets;
    for (const stored::LayerTargets::Entry& entry : message.entries())
        targets.push_back({entry.layer(), entry.target()});
    return targets;
}

void store_course(const TrainingState& state, stored::Checkpoint& message) {
    for (const LossPoint& point : state.losses) {
        stored::LossPoint& entry = *message.add_losses();
        entry.set_stage(point.stage);
        entry.set_iteration(point.iteration);
        entry.set_updates(point.updates);
        entry.set_loss(point.loss);
    }
    for (const auto& [stage, step] : state.steps) {
        stored::StepRecord& entry = *message.add_steps();
        entry.set_stage(stage);
        entry.set_iteration(step.iteration);
        entry.set_factor(step.factor);
        entry.set_sparsity(step.sparsity);
    }
    if (state.chosen_targets) store(*state.chosen_targets, *message.mutable_chosen_targets());
}

void restore_course(const stored::Checkpoint& message, TrainingState& state) {
    for (const stored::LossPoint& entry : message.losses())
        state.losses.push_back({entry.stage(), entry.iteration(), entry.updates(), entry.loss()});
    for (const stored::StepRecord& entry : message.steps())
        state.steps.push_back(
            {entry.stage(), {entry.iteration(), entry.factor(), entry.sparsity()}});
    if (message.has_chosen_targets()) state.chosen_targets = restore(message.chosen_targets());
}

stored::Checkpoint to_message(const TrainingState& state) {
    stored::Checkpoint message;
    message.set_model(serialize_onnx(state.graph));
    for (const auto& [name, mask] : state.masks) {
        stored::Mask& entry = *message.add_masks();
        entry.set_name(name);
        entry.set_live(mask.data(), mask.size());
    }
    message.set_data_fingerprint(state.data_fingerprint);
    message.set_start_fingerprint(state.start_fingerprint);
    for (const StageResult& result : state.results) {
        stored::StageResult& entry = *message.add_results();
        store(result.scores, *entry.mutable_scores());
        entry.set_sparsity(result.sparsity);
        entry.set_images_per_second(result.images_per_second);
        entry.set_shortfall(result.shortfall);
        for (const std::string& layer : result.nearly_empty_layers)
            entry.add_nearly_empty_layers(layer);
    }
    for (const EpochRecord& record : state.history) {
        stored::EpochRecord& entry = *message.add_history();
        entry.set_stage(record.stage);
        entry.set_epoch(record.epoch);
        entry.set_iteration(record.iteration);
        entry.set_loss(record.loss);
        entry.set_rate(record.rate);
        store(record.scores, *entry.mutable_scores());
        entry.set_sparsity(record.sparsity);
    }
    const StageProgress& progress = state.progress;
    message.set_iteration(progress.iteration);
    message.set_pruning_steps(progress.pruning.steps);
    message.set_pruning_finished(progress.pruning.finished);
    store(progress.moments.first, *message.mutable_first_moments());
    store(progress.moments.second, *message.mutable_second_moments());
    store(progress.moments.unrounded, *message.mutable_unrounded_weights());
    if (state.before_int8) message.set_float_model(serialize_onnx(*state.before_int8));
    message.set_loss_sum(progress.loss_sum);
    message.set_seconds(progress.seconds);
    if (state.unpruned) message.set_unpruned_model(serialize_onnx(*state.unpruned));
    if (progress.refit) {
        message.set_refit_source(serialize_onnx(progress.refit->source));
        store(progress.refit->shares, *message.mutable_refit_shares());
    }
    if (progress.rate) {
        message.set_found_rate(progress.rate->lr);
        std::vector<LayerTarget> scales;
        for (const auto& [name, scale] : progress.rate->scales) scales.push_back({name, scale});
        store(scales, *message.mutable_rate_scales());
    }
    store_course(state, message);
    if (!state.tuning.empty()) store(state.tuning, *message.mutable_tuning());
    return message;
}

/// The message is freed before the envelope is written, which saves a copy of everything.
std::string serialize_contents(const TrainingState& state) {
    const stored::Checkpoint message = to_message(state);
    constexpr std::size_t envelope_bytes = 64;
    if (message.ByteSizeLong() + envelope_bytes > max_file_bytes) {
        throw StorageError("a checkpoint of this model is {}, and the limit is {}",
                           format_bytes(message.ByteSizeLong()), format_bytes(max_file_bytes));
    }
    return message.SerializeAsString();
}

TrainingState from_message(const stored::Checkpoint& message, Graph graph) {
    TrainingState state{.graph = std::move(graph),
                        .data_fingerprint = message.data_fingerprint(),
                        .start_fingerprint = message.start_fingerprint()};
    for (const stored::Mask& mask : message.masks())
        state.masks[mask.name()].assign(mask.live().begin(), mask.live().end());
    check_masks(state.graph, state.masks);
    for (const stored::StageResult& entry : message.results()) {
        state.results.push_back(
            {scores_of(entry),
             entry.sparsity(),
             entry.images_per_second(),
             entry.shortfall(),
             {entry.nearly_empty_layers().begin(), entry.nearly_empty_layers().end()}});
    }
    for (const stored::EpochRecord& entry : message.history()) {
        state.history.push_back({entry.stage(), entry.epoch(), entry.iteration(), entry.loss(),
                                 entry.rate(), scores_of(entry), entry.sparsity()});
    }
    state.progress = {message.iteration(),
                      {message.pruning_steps(), message.pruning_finished()},
                      {restore(message.first_moments(), state.graph),
                       restore(message.second_moments(), state.graph),
                       restore(message.unrounded_weights(), state.graph)},
                      message.loss_sum(),
                      message.seconds()};
    if (message.has_found_rate()) {
        FoundRate& rate = state.progress.rate.emplace(FoundRate{message.found_rate()});
        for (const auto& [name, scale] : restore(message.rate_scales())) rate.scales[name] = scale;
    }
    restore_course(message, state);
    state.tuning = restore(message.tuning());
    return state;
}

}  // namespace

bool is_checkpoint(std::string_view bytes) {
    constexpr std::size_t tag_and_length = 2;
    return bytes.size() > tag_and_length && bytes.substr(tag_and_length).starts_with(magic);
}

std::string serialize_checkpoint(const TrainingState& state) {
    stored::Envelope envelope;
    envelope.set_magic(std::string(magic));
    envelope.set_version(version);
    envelope.set_checkpoint(serialize_contents(state));
    envelope.set_checksum(hash_bytes(envelope.checkpoint()));
    return envelope.SerializeAsString();
}

TrainingState parse_checkpoint(std::string_view bytes, const std::filesystem::path& source) {
    stored::Envelope envelope;
    const bool whole = is_checkpoint(bytes) &&
                       envelope.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())) &&
                       envelope.checksum() == hash_bytes(envelope.checkpoint());
    if (whole && envelope.version() > version) {
        throw NewerCheckpoint(
            "{}: the checkpoint has format version {}, and this release reads up to {}\n"
            "  use a later release of Espalier",
            source.string(), envelope.version(), version);
    }
    stored::Checkpoint message;
    if (!whole || envelope.version() == 0 || !message.ParseFromString(envelope.checkpoint())) {
        throw InputError(
            "{}: the checkpoint is truncated or damaged\n  copy it again, or use an earlier one",
            source.string());
    }
    Graph graph = parse_onnx(message.model(), source);
    TrainingState state =
        at_place(source.string(), [&] { return from_message(message, std::move(graph)); });
    if (!message.unpruned_model().empty())
        state.unpruned = parse_onnx(message.unpruned_model(), source);
    if (!message.float_model().empty())
        state.before_int8 = parse_onnx(message.float_model(), source);
    if (!message.refit_source().empty())
        state.progress.refit = {parse_onnx(message.refit_source(), source),
                                restore(message.refit_shares())};
    return state;
}

}  // namespace espalier
