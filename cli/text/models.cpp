// The outcomes of the commands on models.

#include <fmt/format.h>

#include <algorithm>

#include "base/files.h"
#include "cli/text/outcomes.h"
#include "cli/text/printable.h"
#include "cli/text/table.h"

namespace espalier {
namespace {

std::string signature_text(const InspectOutcome& inspection) {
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

std::string text_of(const InspectOutcome& outcome, bool all_layers) {
    constexpr std::size_t most_listed = 40;
    const bool brief = !all_layers && outcome.layers.size() > most_listed;
    std::vector<LayerSummary> listed;
    std::map<std::string, int> counts;
    for (const LayerSummary& layer : outcome.layers) {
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
        "{}\n{}\n{}{} bytes on disk\n{}", printable(signature_text(outcome)),
        layer_table(listed, outcome.total),
        others.empty() ? "" : fmt::format("--all also lists {}\n", fmt::join(others, ", ")),
        format_count(outcome.bytes), outcome.fit ? printable(fit_text(*outcome.fit)) : "");
}

std::string text_of(const ExportOutcome& outcome) {
    const ExportResult& written = outcome.written;
    const std::string file =
        fmt::format("{}: {} bytes", outcome.path.string(), format_count(written.bytes));
    if (outcome.caffe) {
        return printable(fmt::format("{}; a copy of {} with the weights of {}\n", file,
                                     outcome.caffe->source.string(),
                                     outcome.caffe->model.path.string()));
    }
    return printable(fmt::format(
        "{} ({} dense, and {} as you gave it); {}\n", file, format_count(written.dense_bytes),
        format_count(outcome.source_bytes),
        outcome.rounded_again
            ? "its outputs differ from the source's by the new rounding"
            : fmt::format("outputs differ from the source's by {:.1e}", written.error)));
}

std::string text_of(const InferOutcome& outcome) {
    std::vector<TableRow> rows;
    rows.reserve(outcome.outputs.size());
    for (const InferOutcome::Output& output : outcome.outputs)
        rows.push_back({output.name, format_shape(output.shape), output.path});
    return format_table(rows, "lll");
}

std::string text_of(const PackOutcome& outcome) {
    std::vector<std::string> shapes;
    shapes.reserve(outcome.shapes.size());
    for (const Shape& shape : outcome.shapes) shapes.push_back(format_shape(shape));
    std::string text = fmt::format("{}: {} bytes, with a test at {}\n", outcome.path.string(),
                                   format_count(outcome.bytes), fmt::join(shapes, " and "));
    for (const auto& [device, count] : outcome.tuned_kernels)
        text += fmt::format("  kernels tuned for {}: {}\n", device, count);
    return printable(text);
}

}  // namespace espalier
