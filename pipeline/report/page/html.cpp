#include "pipeline/report/page/html.h"

#include <fmt/core.h>

#include "pipeline/config/text.h"

namespace espalier {
namespace {

std::string html_row(const TableRow& row, std::string_view tag, std::string_view alignment) {
    std::string html = "<tr>";
    for (std::size_t i = 0; i < alignment.size(); ++i) {
        html += fmt::format("<{0}{1}>{2}</{0}>", tag, alignment[i] == 'r' ? " class=n" : "",
                            i < row.size() ? row[i] : "");
    }
    return html + "</tr>\n";
}

}  // namespace

std::string escaped(std::string_view text) {
    const bool well_formed = is_utf8(text);
    std::string html;
    for (const char byte : text) {
        if (std::string_view("&<>\"'").find(byte) != std::string_view::npos) {
            html += fmt::format("&#{};", static_cast<int>(byte));
        } else if ((is_control_character(byte) && byte != '\n') ||
                   (!well_formed && (byte & 0x80) != 0)) {
            html += "&#xfffd;";
        } else {
            html += byte;
        }
    }
    return html;
}

std::string html_table(const TableRow& heading, const std::vector<TableRow>& rows,
                       std::string_view alignment) {
    std::string html = "<table>\n";
    if (!heading.empty()) html += "<thead>" + html_row(heading, "th", alignment) + "</thead>\n";
    for (const TableRow& row : rows) html += html_row(row, "td", alignment);
    return html + "</table>\n";
}

std::string html_section(std::string_view title, std::string_view body) {
    return body.empty() ? "" : fmt::format("<section>\n<h2>{}</h2>\n{}</section>\n", title, body);
}

std::string data_address(std::string_view format, std::string_view file) {
    constexpr std::string_view digits =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    std::string address = fmt::format("data:image/{};base64,", format);
    for (std::size_t at = 0; at < file.size(); at += 3) {
        const std::string_view bytes = file.substr(at, 3);
        std::uint32_t bits = 0;
        for (std::size_t i = 0; i < 3; ++i)
            bits = bits << 8 | (i < bytes.size() ? static_cast<unsigned char>(bytes[i]) : 0);
        for (std::size_t i = 0; i < 4; ++i)
            address += i <= bytes.size() ? digits[bits >> (18 - 6 * i) & 63] : '=';
    }
    return address;
}

std::string paired_bars(double dense, double pruned, double longest) {
    const auto percent = [&](double value) { return longest > 0 ? 100 * value / longest : 0; };
    return fmt::format(
        R"(<span class=bars><i class=dense style="width:{:.1f}%"></i><i class=pruned style="width:{:.1f}%"></i></span>)",
        percent(dense), percent(pruned));
}

}  // namespace espalier
