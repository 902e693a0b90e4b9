// Pieces of HTML. All that comes from a user goes through `escaped`.
#pragma once

#include "pipeline/report/figures.h"

namespace espalier {

/// As the text of an element or the value of an attribute.
std::string escaped(std::string_view text);

/// The cells are HTML. `alignment` has an 'l' or an 'r' for each column, and a row may be short.
std::string html_table(const TableRow& heading, const std::vector<TableRow>& rows,
                       std::string_view alignment);

/// Empty if `body` is.
std::string html_section(std::string_view title, std::string_view body);

/// A `data:` address for a picture's `file`, whose `format` is png or jpeg.
std::string data_address(std::string_view format, std::string_view file);

/// A grey bar for the dense value over a green one for the pruned, each as a share of `longest`.
std::string paired_bars(double dense, double pruned, double longest);

}  // namespace espalier
