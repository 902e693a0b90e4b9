// Ranks the attempts of a search by its goal.
#pragma once

#include "pipeline/compress/journal.h"

namespace espalier {

/// The references must outlive it.
struct Standings {
    const std::vector<Attempt>& attempts;
    const SearchGoal& goal;

    /// A trial that prunes is among several that are picked for looking good, so it must leave
    /// room.
    static constexpr double room = 0.9;
    /// Less than this may be the timing's noise.
    static constexpr double least_gain = 1.025;

    /// Over the source's. With no timing it goes by multiply-adds, of which int8's count half.
    /// It is 0 for one that diverged, or whose halves failed.
    static double pace(const Attempt& attempt);

    bool is_accurate(const Attempt& attempt) const;
    /// With `slack` to spare, as a factor.
    bool is_fast(const TrialSpeed& speed, double slack = 1) const;
    bool is_fast(const Attempt& attempt) const;

    /// The most accurate that is fast enough, or else the fastest.
    std::size_t nearest_for_speed() const;

    /// Those that could be the result, the best first. Under `max_drop` the last is the source.
    std::vector<std::size_t> ranking() const;
    const Attempt& best() const { return attempts[ranking()[0]]; }
};

}  // namespace espalier
