// A config's model and its data, made to meet: what `run` and `eval` share.
#pragma once

#include "data/batches/dataset.h"
#include "pipeline/config/config.h"
#include "pipeline/model/model_file.h"
#include "trainer/detector/detector.h"

namespace espalier {

/// For a config that has `model.from`.
ModelFile model_file_of(const Config& config);

/// As a list for messages.
std::string output_shapes(const Graph& graph, const std::vector<Shape>& inputs);

bool has_box_labels(const Config& config);

/// What the losses of the config's stages need. Throws InputError if no data could serve them all.
Wanted targets_wanted(const Config& config);

/// One split of the config's data, checked against the model. Unless `model.input` is given, a crop
/// or resize need not have the model's own size. Throws InputError.
Dataset load_data_for(const Graph& graph, const std::optional<Detector>& detector,
                      const Config& config, Split split, Wanted wanted);

/// The test split. Under `match`, targets that no loss needs and that do not suit the model are
/// left out, with a line in `warnings`. Pictures outside the splits get one too.
Dataset load_test_data(const Graph& graph, const std::optional<Detector>& detector,
                       const Config& config, std::vector<std::string>& warnings);

/// Set if the model records another normalisation than the config's data has.
std::optional<std::string> normalization_warning(const Graph& graph, const Config& config);

}  // namespace espalier
