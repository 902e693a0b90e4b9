// The folder that a run writes to. It never overwrites another run, and holds one process at a
// time.
#pragma once

#include <functional>
#include <memory>

#include "pipeline/config/config.h"
#include "pipeline/model/run_files.h"

namespace espalier {

/// `requested` if there is one; else, to resume, the newest run of this config under `runs/`; else
/// a new name there. Writes nothing. Throws InputError if the folder holds another run.
std::filesystem::path choose_run_folder(const std::optional<std::filesystem::path>& requested,
                                        const Config& config, bool resume);

/// The newest under `runs/` that `serves`, or else a new name there.
std::filesystem::path folder_under_runs(
    const std::function<bool(const std::filesystem::path&)>& serves);

bool holds_run_of(const std::filesystem::path& folder, const Config& config);

/// Of two configs' texts, without their indents.
std::pair<std::string, std::string> first_differing_lines(const std::string& one,
                                                          const std::string& other);

/// For a message: the first line in which a `saved` config is not `config`.
std::string first_difference(const std::filesystem::path& saved, const Config& config);

/// Throws InputError if another process has it. The lock goes when the process does, however it
/// ends. A file system with no locks goes without.
std::shared_ptr<void> lock_folder(const std::filesystem::path& folder);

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
