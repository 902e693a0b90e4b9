// Reads the times that a user's command prints, among whatever else it says.
#pragma once

#include <string>
#include <vector>

namespace espalier {

struct PrintedTimes {
    std::vector<double> ms;
    /// The lines that have a digit, and are plainly no time.
    std::vector<std::string> passed_over;
};

/// Each line that is a number is one run, in milliseconds unless a unit follows. Throws InputError
/// for any other line that may be a time, since a slow run that is left out can pass a budget.
PrintedTimes read_printed_times(std::string_view text);

}  // namespace espalier
