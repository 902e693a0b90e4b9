#include "cli/text.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/files.h"
#include "cli/board_text.h"
#include "cli/console.h"
#include "cli/scores.h"

namespace espalier {
namespace {

/// `dense` has the boards with OpenCL, in the same order.
void add_time_rows(const std::vector<BoardResult>& boards, const std::vector<BoardResult>& dense,
                   std::vector<TableRow>& rows) {
    auto next_dense = dense.begin();
    for (const BoardResult& board : boards) {
        const BoardResult* unpruned =
            board.measured.engine == Engine::opencl && next_dense != dense.end() ? &*next_dense++
                                                                                 : nullptr;
        const std::vector<ShapeResult>& shapes = board.measured.shapes;
        for (std::size_t i = 0; i < shapes.size() && shapes[i].timing.latency.runs > 0; ++i) {
            const double ms = shapes[i].timing.latency.p50_ms;
            TableRow& row = rows.emplace_back(
                TableRow{fmt::format("ms at {}{}", format_shape(shapes[i].shape),
                                     boards.size() > 1 ? " on " + board.label() : ""),
                         "-", format_ms(ms)});
            if (unpruned == nullptr) continue;
            const double dense_ms = unpruned->measured.shapes[i].timing.latency.p50_ms;
            row[1] = format_ms(dense_ms);
            row.push_back(fmt::format("{:.2f}x as fast", dense_ms / ms));
        }
    }
}

std::vector<TableRow> comparison_rows(const RunReport& report, const DenseBaseline& dense) {
    const ExportResult& file = report.exported;
    std::vector<TableRow> rows = score_rows(dense.scores, report.scores);
    rows.insert(rows.begin(), {"", "dense", "pruned"});
    rows.push_back({"sparsity", dense.sparsity ? format_percent(*dense.sparsity) : "-",
                    format_percent(report.sparsity),
                    format_percent(report.model_sparsity) + " of all weights"});
    rows.push_back({"bytes", format_count(file.dense_bytes), format_count(file.bytes),
                    file.bytes == file.dense_bytes
                        ? "stored dense"
                        : fmt::format("{:.2f}x smaller", static_cast<double>(file.dense_bytes) /
                                                             static_cast<double>(file.bytes))});
    add_time_rows(report.boards, dense.boards, rows);
    return rows;
}

std::string pruning_text(const PruningPlan& plan, const Forecast& forecast) {
    std::vector<TableRow> layers{{"layer", "weights", "pruned"}};
    for (const PlannedLayer& layer : plan.layers) {
        layers.push_back({layer.name, format_count(layer.weights()),
                          !layer.pruned()          ? "no: " + layer.skip_reason
                          : layer.factor_scale < 1 ? "yes, at half the factor"
                                                   : "yes"});
    }
    std::vector<TableRow> steps{{"step", "iteration", "factor", "sparsity"}};
    for (const PruningStep& step : forecast.steps) {
        steps.push_back({std::to_string(steps.size() - 1), std::to_string(step.iteration),
                         fmt::format("{:.3f}", step.factor), format_percent(step.sparsity)});
    }
    std::string text =
        fmt::format("\n{}\n{}\n  target {} ({}) is {}\n", format_table(layers, "lrl", "  "),
                    format_table(steps, "rrrr", "  "), format_percent(plan.settings.target),
                    pattern_names.of(plan.settings.pattern),
                    forecast.reachable ? "within reach" : "out of reach");
    if (forecast.reachable &&
        (plan.settings.threshold_maxratio || plan.settings.threshold_value_max)) {
        text += "  a threshold may hold some weights back, which only training can tell\n";
    }
    return text;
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
    std::vector<TableRow> rows = comparison_rows(report, report.dense.value_or(DenseBaseline{}));
    if (!report.dense) {
        for (TableRow& row : rows) row = {row[0], row[2]};
        rows.erase(rows.begin());
    }
    std::string text = '\n' + format_table(rows, "lrrl") + '\n';
    if (report.scores.agreement) text += fmt::format("{}\n", agreement_note);
    for (const BoardResult& board : report.boards) text += verdict_text(board);
    return text + printable(fmt::format("model: {}\n", report.model.string()));
}

std::string forecast_text(const RunPlan& plan) {
    if (plan.stages.empty()) return "there are no stages: the run only exports\n";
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
    return fmt::format("{} on {} test samples\n", scores_text(scores), format_count(samples));
}

std::string export_text(const std::filesystem::path& path, const ExportResult& result) {
    return printable(fmt::format(
        "{}: {} bytes ({} dense); outputs differ from the source's by {:.1e}\n", path.string(),
        format_count(result.bytes), format_count(result.dense_bytes), result.error));
}

}  // namespace espalier
