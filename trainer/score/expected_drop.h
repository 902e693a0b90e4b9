// What a model has lost of its task's score, estimated with no labels.
//
// The source's own chances stand in for the labels. A decision is right with the chance that the
// source gave it, so changing a doubtful one costs little, and changing a sure one nearly all.
//
// - Classes: the accuracy that this gives each model or, for a map, the mean IoU. Few decisions
//   change, which makes that noisy, so it is also taken with each model's decision spread over the
//   classes as the squares of its chances. The larger drop counts.
// - Boxes: each of the source's is taken for a label by chance, in several draws. A score at the
//   detector's threshold is an even chance, and the odds go as the square of the score's. The drop
//   is that of the mAP50. Objects that the source misses are in no draw, so it errs on the high
//   side.
#pragma once

#include "trainer/score/fidelity.h"

namespace espalier {

/// As a fraction, for the worst output. `followed` has a source. Nothing if no output makes
/// decisions, or a detector finds nothing.
std::optional<Score> expected_drop(Engine& engine, const Graph& graph, const Dataset& data,
                                   const Followed& followed, Observer& observer = unobserved);

}  // namespace espalier
