#include "pipeline/report/recipe.h"

#include <fmt/core.h>

#include "base/text.h"
#include "pipeline/report/figures.h"
#include "sparsity/layers.h"

namespace espalier {
namespace {

std::string describe_pruning(const SparsitySettings& settings, bool refits,
                             const std::optional<std::vector<LayerTarget>>& chosen) {
    std::string text = name_of(settings.pattern);
    if (settings.budget) {
        text += fmt::format(" for {}, which chose {}", describe_budget(*settings.budget),
                            describe_targets(chosen.value()));
    } else if (settings.pattern.kind != Pattern::n_of_m) {
        if (settings.target > 0) text += fmt::format(" to {:g}%", 100 * settings.target);
        if (!settings.layers.empty()) text += " with " + describe_targets(settings.layers);
        text += fmt::format(", at {} scope", scope_names.of(settings.scope));
    }
    if (refits) return text;
    if (settings.preset != Preset::none) return text + ", by TI's rule";
    return text + fmt::format(", on the {} schedule", schedule_names.of(settings.schedule));
}

}  // namespace

std::string describe_budget(const Budget& budget) {
    return budget.speedup > 0 ? fmt::format("a speedup of {:g}", budget.speedup)
                              : fmt::format("{} ms", budget.ms);
}

std::string describe_targets(const std::vector<LayerTarget>& targets) {
    std::vector<std::string> parts;
    parts.reserve(targets.size());
    for (const auto& [layers, target] : targets)
        parts.push_back(fmt::format("{} {}", layers, format_percent(target, 0)));
    return parts.empty() ? "no pruning" : list_briefly(parts);
}

std::string describe_stage(const StageSettings& stage,
                           const std::optional<std::vector<LayerTarget>>& chosen) {
    const std::string pruning =
        stage.sparsity ? describe_pruning(*stage.sparsity, stage.refit.has_value(), chosen)
                       : "no pruning";
    if (stage.refit) return pruning + "; refitted";
    if (!stage.trains()) return pruning + "; no training";
    return fmt::format("{}; loss {}{}{}", pruning, loss_names.of(stage.loss),
                       stage.distill ? ", distilled" : "", stage.quantizes ? ", in int8" : "");
}

std::string describe_export(const ExportSettings& settings) {
    const std::string encoding =
        fmt::format("with the {} encoding", encoding_names.of(settings.encoding));
    if (settings.in_halves()) return "to run in halves on a GPU, " + encoding;
    if (!settings.quantizes()) return "in floats, " + encoding;
    const Quantization& int8 = settings.quantization;
    return fmt::format("in int8 with {}scales for each {}, {}",
                       int8.power_of_two ? "power-of-two " : "",
                       int8.per_channel ? "channel" : "tensor", encoding);
}

}  // namespace espalier
