#include "pipeline/report/run_report.h"

#include <fmt/core.h>

#include <algorithm>

#include "pipeline/report/score_text.h"

namespace espalier {
namespace {

std::string times(double ratio, std::string_view what) {
    return fmt::format("{:.2f}x {}", ratio, what);
}

std::string size_change(std::uint64_t before, std::uint64_t after) {
    const double ratio = static_cast<double>(before) / static_cast<double>(after);
    return ratio >= 1 ? times(ratio, "smaller") : times(1 / ratio, "larger");
}

void add_size_rows(const RunReport& report, const DenseBaseline& dense,
                   std::vector<TableRow>& rows) {
    std::int64_t weights = 0;
    std::int64_t dense_weights = 0;
    for (const LayerReport& layer : report.layers) {
        weights += element_count(layer.shape);
        dense_weights += element_count(layer.dense_shape);
    }
    if (report.counts_filters) {
        rows.push_back({"filters removed", format_percent(0), format_percent(report.sparsity),
                        "in the layers being pruned"});
        if (report.counts_both)
            rows.push_back({"sparsity", "-", format_percent(report.model_sparsity),
                            "of the weights that are left"});
    } else {
        rows.push_back({"sparsity", dense.sparsity ? format_percent(*dense.sparsity) : "-",
                        format_percent(report.sparsity),
                        format_percent(report.model_sparsity) + " of all weights"});
    }
    if (weights < dense_weights) {
        rows.push_back(
            {"weights", format_count(dense_weights), format_count(weights),
             times(static_cast<double>(dense_weights) / static_cast<double>(weights), "fewer")});
    }
    const ExportResult& file = report.exported;
    rows.push_back({"bytes", format_count(file.dense_bytes), format_count(file.bytes),
                    file.bytes >= file.dense_bytes ? "stored dense"
                                                   : size_change(file.dense_bytes, file.bytes)});
    if (!report.source) return;
    const std::uint64_t own = report.source->bytes;
    rows.push_back(report.dense ? TableRow{"bytes, from your file", format_count(own),
                                           format_count(file.bytes), size_change(own, file.bytes)}
                                : TableRow{"bytes of your file", "", format_count(own)});
}

void add_time_rows(const RunReport& report, std::vector<TableRow>& rows) {
    for (const BoardResult& board : report.boards) {
        const BoardResult* unpruned = report.dense_on(board);
        const std::vector<ShapeResult>& shapes = board.measured.shapes;
        for (std::size_t i = 0; i < shapes.size() && shapes[i].timing.latency.runs > 0; ++i) {
            const double ms = shapes[i].timing.latency.p50_ms;
            TableRow& row = rows.emplace_back(
                TableRow{fmt::format("ms at {}{}", format_shape(shapes[i].shape),
                                     report.boards.size() > 1 ? " on " + board.label() : ""),
                         "-", format_ms(ms)});
            if (unpruned == nullptr) continue;
            const double dense_ms = unpruned->measured.shapes[i].timing.latency.p50_ms;
            row[1] = format_ms(dense_ms);
            row.push_back(times(dense_ms / ms, "as fast"));
        }
    }
}

}  // namespace

const BoardResult* RunReport::dense_on(const BoardResult& board) const {
    const auto is_timed = [](const BoardResult& any) { return any.measured.has_layer_times(); };
    if (!dense || !is_timed(board)) return nullptr;
    const auto index = std::count_if(boards.data(), &board, is_timed);
    return index < std::ssize(dense->boards) ? &dense->boards[index] : nullptr;
}

std::vector<TableRow> summary_rows(const RunReport& report) {
    const DenseBaseline none;
    const DenseBaseline& dense = report.dense ? *report.dense : none;
    std::vector<TableRow> rows = score_rows(dense.scores, report.scores);
    if (report.float_scores && !report.steps.empty()) {
        for (TableRow row : score_rows(dense.scores, *report.float_scores)) {
            row[0] += " before " + report.rounding;
            rows.push_back(std::move(row));
        }
    }
    add_size_rows(report, dense, rows);
    add_time_rows(report, rows);
    if (report.dense) {
        rows.insert(rows.begin(),
                    {"", "dense",
                     report.float_scores && report.steps.empty() ? report.rounding : "pruned"});
    } else {
        for (TableRow& row : rows) row = {row[0], row[2]};
    }
    return rows;
}

}  // namespace espalier
