// Text in columns.
#pragma once

#include "pipeline/report/figures.h"

namespace espalier {

/// `alignment` has an 'l' or an 'r' for each column. A row may be short.
std::string format_table(const std::vector<TableRow>& rows, std::string_view alignment,
                         std::string_view indent = {});

}  // namespace espalier
