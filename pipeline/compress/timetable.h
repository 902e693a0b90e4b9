// Shares a search's minutes out among its trials, by forecasts that each trial corrects.
#pragma once

#include "pipeline/compress/workshop.h"

namespace espalier {

/// The workshop must outlive it.
struct Timetable {
    Workshop& workshop;

    /// When trials must end, by the journal's clock, for the result to be ready in time.
    double deadline() const;
    double seconds_left() const { return deadline() - workshop.journal.seconds(); }

    /// For a recipe, all but its training.
    double seconds_to_make(const Config& recipe) const;

    /// With a last stage that trains for about `seconds`. Nothing if that would be too brief to
    /// help, or if the model cannot be trained.
    std::optional<Attempt> trained(Attempt attempt, double seconds) const;
};

}  // namespace espalier
