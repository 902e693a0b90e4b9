// Whether a config's model is a detector, and how its outputs are read.
#pragma once

#include "base/observer.h"
#include "engine/engine.h"
#include "pipeline/config/config.h"
#include "trainer/detector/layouts.h"

namespace espalier {

/// What can be told of a model before its data is loaded.
struct DetectorChoice {
    std::optional<Detector> detector;
    LayoutSurvey survey;
    /// The model's outputs, for messages.
    std::string outputs;
    /// The model suppresses boxes by thresholds of its own, and the config does not repeat them.
    bool own_thresholds_unknown = false;
};

/// Throws InputError if the config gives a layout that does not fit, or if none can be inferred
/// where its settings or its data's labels need one.
DetectorChoice choose_detector(const Graph& graph, const Config& config);

/// The detector that the model is scored as on `data`, if any. Throws InputError if a verdict would
/// rest on a layout that is in doubt; where none would, that adds to `warnings`.
std::optional<Detector> detector_for(const DetectorChoice& choice, const Config& config,
                                     const Dataset& data, std::vector<std::string>& warnings);

/// Runs a model that should be sound on a few samples. Throws InputError if its outputs cannot be
/// meant as `detector` reads them.
void try_detector(Engine& engine, const Graph& graph, const Detector& detector,
                  const Config& config, const Dataset& data, Observer& observer);

}  // namespace espalier
