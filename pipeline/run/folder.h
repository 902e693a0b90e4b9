// The folder that a run writes to. It never overwrites another run, and holds one process at a
// time.
#pragma once

#include <memory>

#include "pipeline/config/config.h"

namespace espalier {

/// `requested` if there is one; else, to resume, the newest run of this config under `runs/`; else
/// a new name there. Writes nothing. Throws InputError if the folder holds another run.
std::filesystem::path choose_run_folder(const std::optional<std::filesystem::path>& requested,
                                        const Config& config, bool resume);

/// The names of a run's files.
class RunFiles {
public:
    explicit RunFiles(std::filesystem::path path) : path_(std::move(path)) {}

    const std::filesystem::path& path() const { return path_; }
    std::filesystem::path config() const { return path_ / "config.yaml"; }
    std::filesystem::path model() const { return path_ / "model.onnx"; }
    std::filesystem::path report() const { return path_ / "report.json"; }
    std::filesystem::path page() const { return path_ / "report.html"; }
    std::filesystem::path metrics() const { return path_ / "metrics.csv"; }
    std::filesystem::path checkpoints() const { return path_ / "checkpoints"; }

private:
    std::filesystem::path path_;
};

/// The run that `file` is the exported model or a checkpoint of, if any.
std::optional<RunFiles> run_holding(const std::filesystem::path& file);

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
