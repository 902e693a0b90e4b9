// A run's one verdict, and the findings behind it, for the terminal and the page alike.
#pragma once

#include "pipeline/report/run_report.h"

namespace espalier {

struct Finding {
    /// `unchecked` is what a reader might take a pass to cover, and that it does not.
    enum Kind { failed, ok, unchecked, warning };
    static constexpr Names<Kind, 4> words{{"failed", "ok", "not checked", "warning"}};

    Kind kind;
    /// Lines after the first give a remedy.
    std::string text;
};

/// In the order of their kinds.
std::vector<Finding> findings_of(const RunReport& report);

}  // namespace espalier
