#include "pipeline/compress/recipes.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "graph/summary.h"
#include "pipeline/search/trials.h"

namespace espalier {
namespace {

bool has_batch_norm(const Graph& graph) {
    return std::ranges::any_of(graph.nodes, [](const Node& node) { return node.is<BatchNorm>(); });
}

/// Larger models take smaller batches, to get more updates from their time.
std::int64_t batch_for(const SearchSetting& setting, bool learns) {
    constexpr std::int64_t macs_a_batch = 10'000'000'000;
    const RunPlan& plan = setting.plan;
    std::int64_t macs = 1;
    for (const LayerSummary& layer : summarize(plan.graph, plan.train->input_shapes(1)))
        macs += layer.macs;
    const std::int64_t least = learns && has_batch_norm(plan.graph) ? 16 : 4;
    const std::int64_t batch = std::min(std::clamp<std::int64_t>(macs_a_batch / macs, least, 64),
                                        std::max<std::int64_t>(plan.train->size() / 4, 2));
    return std::max<std::int64_t>(
        static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(batch))),
        world().count);
}

std::string count_of(std::size_t layers) {
    return fmt::format("{} layer{}", layers, layers == 1 ? "" : "s");
}

/// The ladders are measured on the whole model. Once filters have gone, their readers' rows are
/// shorter, and each must still keep a weight.
std::vector<LayerTarget> reachable_after(const SearchSetting& setting, const Rung& filters,
                                         const Pattern& pattern, const Rung& zeros) {
    const RunPlan& plan = setting.plan;
    const Graph narrow = Trials(plan.graph, plan.masks, sparsity_for(setting, Pattern::filters, {}))
                             .pruned(filters.targets);
    const Masks masks = masks_from_zeros(narrow);
    const Trials trials(narrow, masks, sparsity_for(setting, pattern, {}));
    std::vector<LayerTarget> targets;
    for (const auto& [layer, target] : zeros.targets) {
        const auto deepest = std::ranges::find(trials.deepest(), layer, &LayerTarget::layers);
        if (deepest != trials.deepest().end())
            targets.push_back({layer, std::min(target, deepest->target)});
    }
    return targets;
}

}  // namespace

Config plain_recipe(const SearchSetting& setting, bool rounded) {
    Config recipe = setting.config;
    if (!rounded) recipe.exported.quantization = {};
    return recipe;
}

Config pruning_recipe(const SearchSetting& setting, Config plain, const Pruning& pruning,
                      const RefitSettings& refit) {
    plain.stages.clear();
    for (const auto& [ladder, rung] : pruning.steps) {
        const std::vector<LayerTarget> targets =
            plain.stages.empty()
                ? rung->targets
                : reachable_after(setting, *pruning.steps[0].second, ladder->pattern, *rung);
        if (targets.empty()) continue;
        plain.stages.push_back({.name = ladder->pattern == Pattern::filters ? "filters" : "zeros",
                                .sparsity = sparsity_for(setting, ladder->pattern, targets),
                                .refit = refit});
    }
    return plain;
}

bool can_learn(const SearchSetting& setting) {
    return setting.has_labels() && setting.test.target_kind() != TargetKind::boxes;
}

Config with_training(const SearchSetting& setting, Config recipe, std::int64_t iterations,
                     bool cautious) {
    // A high rate mends far more, but only where batch norm steadies it and the samples are many.
    constexpr std::int64_t many = 1000;
    const bool learns = can_learn(setting);
    StageSettings stage{.name = fmt::format("train{}", recipe.stages.size() + 1),
                        .iterations = iterations,
                        .batch = batch_for(setting, learns),
                        .loss = !learns ? Loss::match
                                : setting.test.target_kind() == TargetKind::values
                                    ? Loss::mse
                                    : Loss::cross_entropy,
                        .optimizer = {.type = OptimizerType::adam,
                                      .lr = 1,
                                      .finds_rate = true,
                                      .lr_schedule = RateSchedule::cosine},
                        .test_every = iterations,
                        .quantizes = recipe.stages.empty()};
    if (learns) stage.distill = {0.7, 4};
    if (stage.loss == Loss::cross_entropy && !cautious && !stage.quantizes &&
        has_batch_norm(setting.plan.graph) && iterations >= many &&
        setting.plan.train->size() >= 5 * many) {
        stage.optimizer = {.lr = 0.03 * static_cast<double>(stage.batch) / 64,
                           .lr_schedule = RateSchedule::cosine,
                           .momentum = 0.9,
                           .weight_decay = 1e-4};
    }
    recipe.stages.push_back(std::move(stage));
    return recipe;
}

std::string describe_recipe(const Config& recipe) {
    std::vector<std::string> parts;
    std::int64_t iterations = 0;
    for (const StageSettings& stage : recipe.stages) {
        iterations += stage.iterations;
        if (!stage.sparsity) continue;
        const SparsitySettings& sparsity = *stage.sparsity;
        parts.push_back(fmt::format(
            "{} in {}", stage.removes_filters() ? "fewer filters" : name_of(sparsity.pattern),
            count_of(sparsity.layers.empty() ? sparsity.include.size() : sparsity.layers.size())));
    }
    if (!parts.empty()) parts.emplace_back("refitted");
    if (iterations > 0)
        parts.push_back(fmt::format("trained for {} iterations", format_count(iterations)));
    if (recipe.exported.in_halves()) {
        parts.emplace_back("halves");
    } else if (!recipe.exported.quantizes()) {
        parts.emplace_back(parts.empty() ? "your model, as it is" : "floats");
    } else {
        const Quantization& int8 = recipe.exported.quantization;
        parts.push_back(
            fmt::format("int8{}{}", int8.weight_bits == 8 ? " with 8-bit weights" : "",
                        int8.exclude.empty() ? "" : " but for " + count_of(int8.exclude.size())));
    }
    return fmt::to_string(fmt::join(parts, ", "));
}

}  // namespace espalier
