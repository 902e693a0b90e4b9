// Shares a search's minutes out among its trials, by forecasts that each trial corrects.
#pragma once

#include "pipeline/compress/workshop.h"

namespace espalier {

/// The workshop must outlive it.
struct Timetable {
    Workshop& workshop;

    /// For trials, if the result is to be ready in time.
    double seconds_left() const;

    /// When one that overruns is stopped, by the journal's clock.
    double deadline() const;

    /// For a recipe, all but its training.
    double seconds_to_make(const Config& recipe) const;

    /// With a last stage that trains for about `seconds`. Nothing if that would be too brief to
    /// help, or if the model cannot be trained.
    std::optional<Attempt> trained(Attempt attempt, double seconds) const;
};

}  // namespace espalier
