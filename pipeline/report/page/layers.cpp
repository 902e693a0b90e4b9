// Each layer's zeros, bytes and time, and the pictures of its mask.
#include <fmt/core.h>

#include <algorithm>

#include "data/codecs/image.h"
#include "pipeline/report/page/html.h"
#include "pipeline/report/page/sections.h"

namespace espalier {
namespace {

const LayerTime* time_of(const BoardResult* board, const std::string& layer) {
    if (board == nullptr) return nullptr;
    const std::vector<LayerTime>& layers = board->measured.shapes[0].timing.layers;
    const auto found = std::ranges::find(layers, layer, &LayerTime::name);
    return found == layers.end() ? nullptr : &*found;
}

double ms_of(const LayerTime* time) {
    return time != nullptr ? time->ms : 0;
}

double zero_share(const LayerReport& layer) {
    return static_cast<double>(layer.zeros) / static_cast<double>(element_count(layer.shape));
}

std::string shape_html(const LayerReport& layer) {
    if (layer.shape == layer.dense_shape) return format_shape(layer.shape);
    return fmt::format("{} &rarr; {}", format_shape(layer.dense_shape), format_shape(layer.shape));
}

/// One pixel a weight, so only the corner of a large layer.
std::string mask_picture(const Tensor& weight, std::string& caption) {
    constexpr std::int64_t most_rows = 64;
    constexpr std::int64_t most_columns = 224;
    constexpr std::string_view live = "\x1b\x6e\x4f";
    constexpr std::string_view zero = "\xf2\xf4\xf1";
    const std::int64_t filter_size = element_count(weight.shape) / weight.shape[0];
    const std::int64_t rows = std::min(weight.shape[0], most_rows);
    const std::int64_t columns = std::min(filter_size, most_columns);
    std::string pixels;
    for (std::int64_t i = 0; i < rows * columns; ++i)
        pixels += weight.values[i / columns * filter_size + i % columns] != 0 ? live : zero;
    if (rows * columns < std::ssize(weight.values))
        caption +=
            fmt::format("; the first {}x{} of {}x{}", rows, columns, weight.shape[0], filter_size);
    return fmt::format(R"(<img alt="the mask" style="width:{:.1f}%" src="{}">)",
                       100.0 * columns / most_columns,
                       data_address("png", encode_png(pixels, columns, 3)));
}

/// The channels that are left, as a corner of those that there were.
std::string remainder_picture(const LayerReport& layer) {
    const auto percent = [&](std::size_t axis) {
        return 100.0 * layer.shape[axis] / layer.dense_shape[axis];
    };
    return fmt::format(R"(<span class=whole><i style="width:{:.1f}%;height:{:.1f}%"></i></span>)",
                       percent(1), percent(0));
}

}  // namespace

std::string layers_html(const RunReport& report) {
    if (report.layers.empty()) return {};
    const auto found = std::ranges::find_if(
        report.boards, [](const BoardResult& any) { return any.measured.has_layer_times(); });
    const BoardResult* board = found == report.boards.end() ? nullptr : &*found;
    const BoardResult* dense = board == nullptr ? nullptr : report.dense_on(*board);
    double most_bytes = 0;
    double most_ms = 0;
    for (const LayerReport& layer : report.layers) {
        most_bytes = std::max(
            {most_bytes, static_cast<double>(layer.dense_bytes), static_cast<double>(layer.bytes)});
        most_ms = std::max(
            {most_ms, ms_of(time_of(board, layer.name)), ms_of(time_of(dense, layer.name))});
    }

    std::vector<TableRow> rows;
    for (const LayerReport& layer : report.layers) {
        TableRow& row = rows.emplace_back(
            TableRow{escaped(layer.name), shape_html(layer), format_percent(zero_share(layer)),
                     format_count(layer.dense_bytes), format_count(layer.bytes),
                     paired_bars(static_cast<double>(layer.dense_bytes),
                                 static_cast<double>(layer.bytes), most_bytes)});
        const LayerTime* now = time_of(board, layer.name);
        const LayerTime* before = time_of(dense, layer.name);
        if (now == nullptr) continue;
        row.insert(row.end(), {before != nullptr ? format_ms(before->ms) : "-", format_ms(now->ms),
                               paired_bars(ms_of(before), now->ms, most_ms), escaped(now->kernel)});
    }
    const TableRow heading{"layer",    "weights", "zeros", "dense bytes", "bytes", "",
                           "dense ms", "ms",      "",      "kernel"};
    std::string table = "<div class=layers>" +
                        html_table(heading, rows, board != nullptr ? "llrrrlrrll" : "llrrrl") +
                        "</div>";
    if (board == nullptr) return table;
    return table + fmt::format(
                       "<p class=note>Times are the device's own, at {} on {}. A layer with none "
                       "runs inside another's kernel.</p>\n",
                       format_shape(board->measured.shapes[0].shape), escaped(board->label()));
}

std::string masks_html(const RunReport& report, const Graph& exported) {
    constexpr int most_pictures = 60;
    std::string figures;
    int pictures = 0;
    for (const LayerReport& layer : report.layers) {
        const bool masked = layer.masked;
        if ((!masked && layer.shape == layer.dense_shape) || ++pictures > most_pictures) continue;
        const Node& node = *std::ranges::find(exported.nodes, layer.name, &Node::name);
        std::string caption =
            masked ? format_percent(zero_share(layer)) + " zeros"
                   : fmt::format("{} of {} filters, on {} of {} inputs", layer.shape[0],
                                 layer.dense_shape[0], layer.shape[1], layer.dense_shape[1]);
        const std::string picture =
            masked ? mask_picture(exported.constants.at(weight_name(node)), caption)
                   : remainder_picture(layer);
        figures += fmt::format(
            "<figure><figcaption>{} <span class=note>{}</span></figcaption>{}</figure>\n",
            escaped(layer.name), caption, picture);
    }
    if (pictures == 0) return {};
    return fmt::format(
        "<div class=masks>\n{}</div>\n<p class=note>A row is an output channel, and green is a "
        "weight that is left.{}</p>\n",
        figures,
        pictures > most_pictures
            ? fmt::format(" These are the first {} layers of {}.", most_pictures, pictures)
            : "");
}

}  // namespace espalier
