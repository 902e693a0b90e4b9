// `compress`: looks for the fastest model that is still accurate, or the most accurate that is
// fast.
#pragma once

#include "base/stopwatch.h"
#include "pipeline/command_observer.h"
#include "pipeline/compress/setting.h"
#include "pipeline/report/run_report.h"

namespace espalier {

struct SearchJob {
    SearchGoal goal;
    /// Empty for a folder under runs/.
    std::string out;
    bool resume = false;
    /// The one that trains.
    std::string device;
    /// As in `SearchSetting`.
    bool may_mirror = true;
    /// Since the command began.
    Stopwatch clock;
};

/// `config` has the model, its data and one board.
RunReport compress(Config config, const SearchJob& job, CommandObserver& observer);

}  // namespace espalier
