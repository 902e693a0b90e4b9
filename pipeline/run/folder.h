// The folder that a run writes to. It never overwrites another run, and holds one process at a
// time.
#pragma once

#include <memory>

#include "pipeline/config/config.h"
#include "pipeline/model/run_files.h"

namespace espalier {

/// `requested` if there is one; else, to resume, the newest run of this config under `runs/`; else
/// a new name there. Writes nothing. Throws InputError if the folder holds another run.
std::filesystem::path choose_run_folder(const std::optional<std::filesystem::path>& requested,
                                        const Config& config, bool resume);

/// A chosen folder, made, locked and given its config.yaml.
class RunFolder : public RunFiles {
public:
    /// Throws StorageError if the disk has less than `bytes_needed` free.
    RunFolder(const std::filesystem::path& path, const Config& config, bool resume,
              std::uint64_t bytes_needed);

private:
    std::shared_ptr<void> lock_;
};

}  // namespace espalier
