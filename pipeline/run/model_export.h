// A run's model.onnx: quantized if the config says so, written, and set beside what it came from.
#pragma once

#include "pipeline/report/run_report.h"
#include "pipeline/run/plan.h"

namespace espalier {

/// `prepared` is a float model as `prepare_export` leaves it.
Graph int8_model(const RunPlan& plan, Engine& engine, const Graph& prepared, Observer& observer);

/// Writes `report.model`. Returns the graph that it is set beside, folded as that is. `engine` is
/// needed for int8.
Graph write_model(const RunPlan& plan, Engine* engine, const TrainingState& state,
                  RunReport& report, Observer& observer);

/// Each of `exported`'s layers with weights. `trained` and `dense` have the same layers, and the
/// second has no batch norm to fold.
std::vector<LayerReport> compare_layers(const Graph& exported, const Graph& trained,
                                        const Graph& dense, Encoding encoding);

/// Fills in `report.source`, and warns if the export should have been smaller than that.
void compare_with_users_file(const RunPlan& plan, RunReport& report, Observer& observer);

}  // namespace espalier
