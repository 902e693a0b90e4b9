// What a command asks of a data set, and the kinds of target that it may get.
#pragma once

#include <cstdint>
#include <vector>

#include "data/class_names.h"
#include "graph/tensor/tensor.h"

namespace espalier {

/// What the targets are wanted as. `any` takes labels or values as the files' types suggest, and
/// nothing if there are none; `labels` and `values` refuse data that has none.
enum class Wanted { any, nothing, labels, values };

enum class Split { train, test };

struct DataRequest {
    Split split = Split::train;
    /// The model's, with the batch axis and perhaps free sizes. They tell grey from colour, 1-D
    /// from 2-D, and channels first from channels last.
    std::vector<Shape> inputs;
    Wanted wanted = Wanted::any;
    /// Draws the test split, where the data has none.
    std::uint64_t seed = 1;
    /// With `Split::train`: the samples that `DataSettings::validation` holds out.
    bool held_out = false;
    /// What class folders and the colours of masks are matched to.
    ModelClasses classes;
    /// Whether the model expects pictures to keep their proportions, unless the settings say.
    bool letterbox = false;
};

/// What comes with each sample: nothing, a class, a class for each pixel, values to regress on, or
/// the boxes of its objects.
enum class TargetKind { none, classes, masks, values, boxes };

/// A label that is neither trained on nor scored.
inline constexpr std::int32_t ignored_label = -1;

}  // namespace espalier
