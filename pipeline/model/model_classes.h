// What a model knows of its classes: how many there are, and the names that it records.
#pragma once

#include "data/class_names.h"
#include "graph/graph.h"
#include "pipeline/config/config.h"
#include "trainer/detector/detector.h"
#include "trainer/score/scores.h"

namespace espalier {

/// Whether all of the weights of the config's model come from the seed.
bool starts_untrained(const Config& config);

/// The names are our own record, or else another tool's that has one for each class.
ModelClasses classes_of(const Graph& graph, const std::optional<Detector>& detector = {});

/// The length of a list or a map of names in the model's metadata, whatever its outputs are.
std::optional<std::int64_t> count_named_classes(const Graph& graph);

/// Set if a classifier or a detector that should be trained does little better than guessing.
std::optional<std::string> chance_warning(const Graph& graph, const Scores& scores);

/// Before a run loads its data: records the names of the classes that the model is about to learn,
/// to which the data is then matched like any other. Adds to `warnings` if they replace all of
/// those that it had. Throws InputError.
void record_class_names(Graph& graph, const Config& config, std::vector<std::string>& warnings);

}  // namespace espalier
