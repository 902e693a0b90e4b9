// A run's checkpoints: their names, which are kept, and which one a resumed run starts from.
//
// A file is named for the iterations done in all stages: 00000937.ckpt, or 00001874-dense.ckpt at
// the end of a stage. Those that end a stage are kept, and the newest two of the others.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>

#include "trainer/loop/state.h"

namespace espalier {

/// `finished_stage` is the name of the stage that has just ended, if one has. Returns the file.
std::filesystem::path save_checkpoint(const std::filesystem::path& folder,
                                      const TrainingState& state, std::int64_t iterations_done,
                                      std::optional<std::string_view> finished_stage);

/// Newest first.
std::vector<std::filesystem::path> list_checkpoints(const std::filesystem::path& folder);

/// The newest whole checkpoint, if there is one. `skipped` gets the error of each damaged one on
/// the way.
std::optional<TrainingState> load_newest_checkpoint(
    const std::filesystem::path& folder, const std::function<void(const std::string&)>& skipped);

}  // namespace espalier
