#include "cli/text/table.h"

#include <algorithm>

#include "cli/text/printable.h"

namespace espalier {
namespace {

/// Counts UTF-8 characters rather than bytes.
std::size_t width_of(const std::string& text) {
    return std::ranges::count_if(text, [](unsigned char byte) { return (byte & 0xC0) != 0x80; });
}

}  // namespace

std::string format_table(const std::vector<TableRow>& rows, std::string_view alignment,
                         std::string_view indent) {
    std::vector<std::size_t> widths(alignment.size());
    for (const TableRow& row : rows) {
        for (std::size_t i = 0; i < row.size(); ++i)
            widths.at(i) = std::max(widths.at(i), width_of(row[i]));
    }
    std::string table;
    for (const TableRow& row : rows) {
        std::string line(indent);
        for (std::size_t i = 0; i < row.size(); ++i) {
            const std::string padding(widths[i] - width_of(row[i]), ' ');
            line += (alignment[i] == 'l' ? row[i] + padding : padding + row[i]) + "  ";
        }
        line.erase(line.find_last_not_of(' ') + 1);
        table += printable(line) + '\n';
    }
    return table;
}

}  // namespace espalier
