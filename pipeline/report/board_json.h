// A board's timing as JSON: what `time` prints, and a run's report holds.
#pragma once

#include "boards/verdict/verdict.h"
#include "pipeline/report/json.h"

namespace espalier {

Json board_object(const BoardResult& board);

/// Null if there is no device.
Json driver_of(const std::optional<DeviceInfo>& device);

/// In the Trace Event format, which Perfetto opens: a track for each shape.
std::string trace_json(const BoardResult& board);

}  // namespace espalier
