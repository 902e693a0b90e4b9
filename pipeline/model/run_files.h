// Where a run keeps its model, and the files beside it.
#pragma once

#include <filesystem>
#include <optional>

namespace espalier {

class RunFiles {
public:
    explicit RunFiles(std::filesystem::path path) : path_(std::move(path)) {}

    const std::filesystem::path& path() const { return path_; }
    std::filesystem::path config() const { return path_ / "config.yaml"; }
    std::filesystem::path model() const { return path_ / "model.onnx"; }
    std::filesystem::path report() const { return path_ / "report.json"; }
    std::filesystem::path page() const { return path_ / "report.html"; }
    /// These two only after `compress`.
    std::filesystem::path pack() const { return path_ / "model.pack"; }
    std::filesystem::path search() const { return path_ / "search"; }
    std::filesystem::path metrics() const { return path_ / "metrics.csv"; }
    std::filesystem::path checkpoints() const { return path_ / "checkpoints"; }

private:
    std::filesystem::path path_;
};

/// The run that `file` is the exported model or a checkpoint of, if any.
std::optional<RunFiles> run_holding(const std::filesystem::path& file);

}  // namespace espalier
