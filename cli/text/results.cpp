#include "cli/text/results.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/files.h"
#include "cli/console.h"
#include "cli/text/table.h"
#include "pipeline/report/findings.h"
#include "pipeline/report/recipe.h"
#include "pipeline/report/score_text.h"
#include "pipeline/run/folder.h"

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
            "  the targets for {} ms ({}) are chosen on the board as the stage begins\n"
            "  these are the deepest that it may choose\n",
            settings.budget->ms, pattern);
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

std::string signature_text(const Inspection& inspection) {
    std::string text;
    for (std::size_t i = 0; i < inspection.inputs.size(); ++i) {
        const Input& input = inspection.inputs[i];
        text += fmt::format("input '{}': {}{}\n", input.name, format_shape(input.shape),
                            input.shape == inspection.counted_at[i]
                                ? ""
                                : ", counted here at " + format_shape(inspection.counted_at[i]));
    }
    for (const Input& output : inspection.outputs)
        text += fmt::format("output '{}': {}\n", output.name, format_shape(output.shape));
    return text;
}

/// Long names, as exporters make them, go last, where they push no number off the screen.
std::string layer_table(const std::vector<LayerSummary>& layers, const LayerSummary& total) {
    constexpr std::size_t longest_leading_name = 40;
    std::vector<TableRow> rows{{"layer", "op", "output", "weights", "zeros", "multiply-adds"}};
    const auto add_row = [&](TableRow row, const LayerSummary& layer) {
        if (layer.weights > 0) {
            row.push_back(format_count(layer.weights));
            row.push_back(format_percent(static_cast<double>(layer.zeros) /
                                         static_cast<double>(layer.weights)));
            row.push_back(format_count(layer.macs));
        }
        row.resize(rows[0].size());
        rows.push_back(std::move(row));
    };
    for (const LayerSummary& layer : layers)
        add_row({layer.name, layer.op, format_shape(layer.output)}, layer);
    add_row({"total", "", ""}, total);
    const auto is_long = [](const TableRow& row) { return row[0].size() > longest_leading_name; };
    if (std::ranges::none_of(rows, is_long)) return format_table(rows, "lllrrr");
    for (TableRow& row : rows) std::rotate(row.begin(), row.begin() + 1, row.end());
    return format_table(rows, "llrrrl");
}

std::string fit_text(const Fit& fit) {
    if (fit.obstacles.empty())
        return fmt::format("fits board '{}', in about {} of memory\n", fit.board,
                           format_bytes(fit.memory_bytes));
    return fmt::format("does not fit board '{}':\n  {}\n", fit.board,
                       fmt::join(fit.obstacles, "\n  "));
}

}  // namespace

std::string run_text(const RunReport& report) {
    std::string text = '\n' + format_table(summary_rows(report), "lrrl") + '\n';
    if (report.metric != nullptr) text += scores_with_margins(report.scores, report.samples) + '\n';
    if (const std::string note = fidelity_note(report.scores); !note.empty()) text += note + '\n';
    for (const Finding& finding : findings_of(report)) {
        text += fmt::format("{}: {}\n", Finding::words.of(finding.kind),
                            finding.text.substr(0, finding.text.find('\n')));
    }
    return printable(fmt::format("{}report: {}\nmodel: {}\n{}\n", text,
                                 RunFiles(report.folder).page().string(), report.model.string(),
                                 report.failures.empty() ? "PASS" : "FAIL"));
}

std::string forecast_text(const RunPlan& plan) {
    if (plan.stages.empty())
        return fmt::format("there are no stages: the run only exports, {}\n",
                           describe_export(plan.config.exported));
    std::string text;
    for (std::size_t i = 0; i < plan.stages.size(); ++i) {
        const Stage& stage = plan.stages[i];
        text += printable(fmt::format("{}stage '{}': {} iterations at batch {}{}\n",
                                      i == 0 ? "" : "\n", stage.settings.name, stage.iterations,
                                      stage.settings.batch, stage.pruning ? "" : ", no pruning"));
        if (stage.pruning) text += pruning_text(*stage.pruning, *plan.forecasts[i]);
    }
    return text;
}

std::string inspect_text(const Inspection& inspection, bool all_layers) {
    constexpr std::size_t most_listed = 40;
    const bool brief = !all_layers && inspection.layers.size() > most_listed;
    std::vector<LayerSummary> listed;
    std::map<std::string, int> counts;
    for (const LayerSummary& layer : inspection.layers) {
        if (brief && layer.weights == 0) {
            ++counts[layer.op];
        } else {
            listed.push_back(layer);
        }
    }
    std::vector<std::string> others;
    others.reserve(counts.size());
    for (const auto& [op, count] : counts) others.push_back(fmt::format("{} {}", count, op));
    return fmt::format(
        "{}\n{}\n{}{} bytes on disk\n{}", printable(signature_text(inspection)),
        layer_table(listed, inspection.total),
        others.empty() ? "" : fmt::format("--all also lists {}\n", fmt::join(others, ", ")),
        format_count(inspection.bytes), inspection.fit ? printable(fit_text(*inspection.fit)) : "");
}

std::string eval_text(const Scores& scores, std::int64_t samples) {
    return scores_with_margins(scores, samples) + '\n';
}

std::string sensitivity_text(const Sensitivity& result) {
    constexpr double noticeable = 0.02;
    const Metric& metric = *result.metric;
    bool any_off_target = false;
    const auto table = [&](const auto& cell) {
        std::vector<TableRow> rows{{"layer", "weights"}};
        for (const Sensitivity::Level& level : result.layers[0].levels)
            rows[0].push_back(fmt::format("{:.3g}%", 100 * level.target));
        for (const Sensitivity::Layer& layer : result.layers) {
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
        const double loss = result.loss_at(level);
        return metric.is_fraction ? fmt::format("{:.2f}", 100 * loss) : fmt::format("{:.2g}", loss);
    });
    const std::string gains =
        table([](const Sensitivity::Level& level) { return format_ms(level.gain_ms); });
    return printable(fmt::format(
        "each layer pruned alone ({}), with no training\n\n{} {}, from {} on {} samples\n{}\n"
        "ms gained, from {} at {} on board '{}'\n{}{}",
        name_of(result.pattern), metric == decisions_metric ? "decisions" : metric.name,
        metric.is_fraction ? "lost, in points" : "added", format_score(metric, result.score),
        format_count(result.samples), losses, format_ms(result.ms), format_shape(result.shape),
        result.board, gains,
        any_off_target
            ? "\nin brackets: the sparsity that the layer's shape or its zeros gave instead\n"
            : ""));
}

std::string export_text(const std::filesystem::path& path, const ExportResult& result,
                        std::uint64_t source_bytes) {
    return printable(
        fmt::format("{}: {} bytes ({} dense, and {} as you gave it); outputs differ from the "
                    "source's by {:.1e}\n",
                    path.string(), format_count(result.bytes), format_count(result.dense_bytes),
                    format_count(source_bytes), result.error));
}

}  // namespace espalier
