// Which layouts a model's outputs could have, from their shapes, its last layers and its metadata.
#pragma once

#include "graph/graph.h"
#include "trainer/detector/detector.h"

namespace espalier {

/// What a model's metadata says.
struct DetectorHints {
    /// How many classes it names.
    std::optional<std::int64_t> classes;
    /// The values that each anchor has for keypoints.
    std::int64_t keypoint_values = 0;
    /// Set for a file that says that it is a detector's.
    std::optional<bool> end_to_end;
    /// Its boxes have an angle, which no layout reads.
    bool rotated = false;
};

struct LayoutSurvey {
    /// One for each layout that nothing rules out, with its usual threshold and iou.
    std::vector<Detector> fitting;
    /// The one of them that the model has, if there is no doubt.
    std::optional<Detector> certain;
    bool looks_like_a_detector = false;
};

/// `inputs` are shapes of one sample that the graph accepts.
LayoutSurvey survey_layouts(const Graph& graph, const std::vector<Shape>& inputs,
                            const DetectorHints& hints);

/// "batch x anchors x (5 + classes)" and the like, for messages.
std::string_view shape_of_layout(DetectorLayout layout);

}  // namespace espalier
