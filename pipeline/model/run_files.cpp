#include "pipeline/model/run_files.h"

namespace espalier {

std::optional<RunFiles> run_holding(const std::filesystem::path& file) {
    namespace fs = std::filesystem;
    std::error_code missing;
    const fs::path folder = fs::absolute(file, missing).lexically_normal().parent_path();
    for (const RunFiles& run : {RunFiles(folder), RunFiles(folder.parent_path())}) {
        const bool holds = fs::equivalent(file, run.model(), missing) ||
                           fs::equivalent(folder, run.checkpoints(), missing);
        if (holds && fs::exists(fs::symlink_status(run.config(), missing))) return run;
    }
    return std::nullopt;
}

}  // namespace espalier
