// The outcomes of the commands on configs.

#include <fmt/format.h>

#include <algorithm>

#include "cli/text/outcomes.h"
#include "cli/text/printable.h"
#include "cli/text/speed.h"
#include "cli/text/table.h"
#include "pipeline/model/run_files.h"
#include "pipeline/report/findings.h"
#include "pipeline/report/recipe.h"
#include "pipeline/report/score_text.h"
#include "trainer/refit/route.h"

namespace espalier {
namespace {

std::string fate_text(const PlannedLayer& layer, const SparsitySettings& settings) {
    if (!layer.pruned()) return "no: " + layer.skip_reason;
    const std::string remark = layer.remark.empty() ? "" : ", but " + layer.remark;
    if (layer.own_target && settings.pattern.kind != Pattern::n_of_m)
        return fmt::format("to {}{}{}", settings.budget ? "at most " : "",
                           format_percent(*layer.own_target), remark);
    return (settings.preset == Preset::jacinto && layer.factor_scale < 1 ? "yes, at half the factor"
                                                                         : "yes") +
           remark;
}

std::string layers_text(const PruningPlan& plan, const Forecast& forecast) {
    std::vector<TableRow> rows{
        {"layer", plan.removes_filters() ? "channels" : "weights", "pruned"}};
    for (std::size_t i = 0; i < plan.layers.size(); ++i) {
        const PlannedLayer& layer = plan.layers[i];
        rows.push_back({layer.name,
                        !plan.removes_filters() ? format_count(layer.weights())
                        : forecast.channels[i] == layer.outputs
                            ? std::to_string(layer.outputs)
                            : fmt::format("{} to {}", layer.outputs, forecast.channels[i]),
                        fate_text(layer, plan.settings)});
    }
    return format_table(rows, "lrl", "  ");
}

std::string goal_text(const PruningPlan& plan, const Forecast& forecast) {
    const SparsitySettings& settings = plan.settings;
    const std::string pattern =
        name_of(settings.pattern) +
        (plan.removes_filters() ? fmt::format(", in multiples of {}", *settings.round_to) : "");
    if (settings.budget) {
        return fmt::format(
            "  the targets for {} ({}) are chosen on the board as the stage begins\n"
            "  these are the deepest that it may choose\n",
            describe_budget(*settings.budget), pattern);
    }
    const auto shares_target = [](const PlannedLayer& layer) {
        return layer.pruned() && !layer.own_target;
    };
    const bool all_own =
        !settings.layers.empty() && std::ranges::none_of(plan.layers, shares_target);
    const bool some_own = !settings.layers.empty() && !all_own;
    std::string text =
        fmt::format("  {}{} ({}) is {}\n",
                    all_own ? "each layer's target" : "target " + format_percent(settings.target),
                    some_own ? " for the layers with none of their own" : "", pattern,
                    forecast.reachable ? "within reach" : "out of reach");
    if (forecast.reachable && (settings.threshold_maxratio || settings.threshold_value_max))
        text += "  a threshold may hold some weights back, which only training can tell\n";
    if (plan.removes_filters() && settings.scope == Scope::global)
        text +=
            "  at global scope the weights decide which layers lose more; this is an even share\n";
    return text;
}

std::string pruning_text(const PruningPlan& plan, const Forecast& forecast) {
    std::vector<TableRow> steps{
        {"step", "iteration", "factor", plan.removes_filters() ? "removed" : "sparsity"}};
    for (const PruningStep& step : forecast.steps) {
        steps.push_back({std::to_string(steps.size() - 1), std::to_string(step.iteration),
                         fmt::format("{:.3f}", step.factor), format_percent(step.sparsity)});
    }
    return fmt::format("\n{}\n{}\n{}", layers_text(plan, forecast),
                       format_table(steps, "rrrr", "  "), goal_text(plan, forecast));
}

std::string refit_text(const Stage& stage, const Forecast& forecast) {
    const PruningPlan& plan = *stage.pruning;
    const bool surveys = std::ranges::count(layers_to_survey(plan), true) > 0;
    return printable(fmt::format("stage '{}': refits {} layers on {} samples\n",
                                 stage.settings.name, stage.iterations,
                                 stage.sampling.batch * stage.sampling.batches)) +
           fmt::format("\n{}\n{}{}", layers_text(plan, forecast), goal_text(plan, forecast),
                       surveys ? "  each layer's share of it is chosen as the stage begins\n" : "");
}

std::string forecast_text(const DryRun& run) {
    if (run.stages.empty())
        return fmt::format("there are no stages: the run only exports, {}\n",
                           describe_export(run.exported));
    std::string text;
    for (std::size_t i = 0; i < run.stages.size(); ++i) {
        const Stage& stage = run.stages[i];
        if (i > 0) text += '\n';
        if (stage.settings.refit) {
            text += refit_text(stage, *run.forecasts[i]);
            continue;
        }
        text += printable(fmt::format("stage '{}': {} iterations at batch {}{}{}\n",
                                      stage.settings.name, stage.iterations, stage.settings.batch,
                                      stage.pruning ? "" : ", no pruning",
                                      stage.settings.quantizes ? ", in int8" : ""));
        if (stage.pruning) text += pruning_text(*stage.pruning, *run.forecasts[i]);
    }
    return text;
}

std::string run_text(const RunReport& report) {
    std::string text = '\n' + format_table(summary_rows(report), "lrrl") + '\n';
    if (report.metric != nullptr) text += scores_with_margins(report.scores, report.samples) + '\n';
    if (report.fidelity && report.fidelity->boxes)
        text += boxes_text(*report.fidelity->boxes) + '\n';
    if (const std::string note = fidelity_note(report.scores); !note.empty()) text += note + '\n';
    for (const Finding& finding : findings_of(report)) {
        text += fmt::format("{}: {}\n", Finding::words.of(finding.kind),
                            finding.text.substr(0, finding.text.find('\n')));
    }
    return printable(
        fmt::format("{}report: {}\nmodel: {}{}\n{}\n", text,
                    RunFiles(report.folder).page().string(), report.model.string(),
                    report.search ? "\npack: " + RunFiles(report.folder).pack().string() : "",
                    report.failures.empty() ? "PASS" : "FAIL"));
}

}  // namespace

std::string text_of(const CompressOutcome& outcome) {
    const SearchReport& search = *outcome.report.search;
    std::string text = fmt::format("\n{}  points of {}, on the search's own {} samples\n",
                                   format_table(trial_rows(search), "rrrrrl"), search.measure,
                                   format_count(search.search_samples));
    for (const std::string& remark : search.remarks) text += remark + '\n';
    return printable(text) + run_text(outcome.report);
}

std::string text_of(const RunOutcome& outcome) {
    if (const auto* report = std::get_if<RunReport>(&outcome.report))
        return profiles_text(*report) + run_text(*report);
    const DryRun& run = std::get<DryRun>(outcome.report);
    return forecast_text(run) + estimate_text(run);
}

std::string text_of(const TuneOutcome& outcome) {
    std::string text;
    if (outcome.gemm) {
        text +=
            fmt::format("CLBlast: from {:.1f} to {:.1f} GFLOP/s, in {} trials\n",
                        outcome.gemm->gflops_before, outcome.gemm->gflops, outcome.gemm->trials);
    }
    std::vector<TableRow> rows{{"batch", "fused, ms", "library, ms", "chosen", "pass", "layer"}};
    for (const PassTrial& trial : outcome.trials) {
        const auto ms = [&](ConvMethod method) {
            return trial.ms.contains(method) ? format_ms(trial.ms.at(method)) : "no room";
        };
        rows.push_back({std::to_string(trial.batch), ms(ConvMethod::fused), ms(ConvMethod::library),
                        std::string(conv_method_names.of(trial.chosen)),
                        std::string(pass_names.of(trial.pass)), trial.layer});
    }
    if (!outcome.trials.empty()) text += '\n' + format_table(rows, "rrrlll", "  ") + '\n';
    return text + printable(fmt::format("tuning: {}\n", outcome.file.string()));
}

std::string text_of(const EvalOutcome& outcome) {
    return scores_with_margins(outcome.scores, outcome.samples) + '\n' +
           (outcome.boxes ? boxes_text(*outcome.boxes) + '\n' : "") +
           (outcome.estimated_drop ? fmt::format("it loses an estimated {} points\n",
                                                 format_drop(scaled(*outcome.estimated_drop, 100)))
                                   : "");
}

std::string text_of(const Sensitivity& outcome) {
    constexpr double noticeable = 0.02;
    const Metric& metric = *outcome.metric;
    bool any_off_target = false;
    const auto table = [&](const auto& cell) {
        std::vector<TableRow> rows{{"layer", "weights"}};
        for (const Sensitivity::Level& level : outcome.layers[0].levels)
            rows[0].push_back(fmt::format("{:.3g}%", 100 * level.target));
        for (const Sensitivity::Layer& layer : outcome.layers) {
            TableRow& row = rows.emplace_back(TableRow{layer.name, format_count(layer.weights)});
            for (const Sensitivity::Level& level : layer.levels) {
                const bool off_target = std::abs(level.sparsity - level.target) > noticeable;
                row.push_back(
                    (off_target ? fmt::format("({}) ", format_percent(level.sparsity, 0)) : "") +
                    cell(level));
                any_off_target = any_off_target || off_target;
            }
        }
        return format_table(rows, 'l' + std::string(rows[0].size() - 1, 'r'), "  ");
    };
    const std::string losses = table([&](const Sensitivity::Level& level) {
        const double loss = outcome.loss_at(level);
        return metric.is_fraction ? fmt::format("{:.2f}", 100 * loss) : fmt::format("{:.2g}", loss);
    });
    const std::string gains =
        table([](const Sensitivity::Level& level) { return format_ms(level.gain_ms); });
    return printable(fmt::format(
        "each layer pruned alone ({}), with no training\n\n{} {}, from {}{}\n{}\n"
        "ms gained, from {} at {} on board '{}'\n{}{}",
        name_of(outcome.pattern), metric == decisions_metric ? "decisions" : metric.name,
        metric.is_fraction      ? "lost, in points"
        : metric.more_is_better ? "lost"
                                : "added",
        format_score(metric, outcome.score),
        metric == command_metric ? ""
                                 : fmt::format(" on {} samples", format_count(outcome.samples)),
        losses, format_ms(outcome.ms), format_shape(outcome.shape), outcome.board, gains,
        any_off_target
            ? "\nin brackets: the sparsity that the layer's shape or its zeros gave instead\n"
            : ""));
}

std::string text_of(const ConvertOutcome& outcome) {
    std::string text;
    for (const std::string& note : outcome.notes) text += note + '\n';
    return printable(fmt::format("{}config: {}\n", text, outcome.path.string()));
}

}  // namespace espalier
