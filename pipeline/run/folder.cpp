#include "pipeline/run/folder.h"

#include <dirent.h>
#include <fmt/chrono.h>
#include <sys/file.h>

#include <algorithm>
#include <cstring>
#include <sstream>

#include "base/error.h"
#include "base/files.h"

namespace espalier {
namespace {

namespace fs = std::filesystem;

constexpr const char* default_parent = "runs";

bool is_there(const fs::path& path) {
    std::error_code ignored;
    return fs::exists(fs::symlink_status(path, ignored));
}

std::vector<fs::path> entries_of(const fs::path& folder) {
    std::error_code no_folder;
    const fs::directory_iterator entries(folder, no_folder);
    return {fs::begin(entries), fs::end(entries)};
}

void refuse_if_taken(const fs::path& folder, const Config& config, bool resume) {
    const RunFiles run(folder);
    const std::array files{run.config(), run.model(),   run.report(),
                           run.page(),   run.metrics(), run.checkpoints()};
    const auto* const found = std::ranges::find_if(files, is_there);
    if (found == files.end()) return;
    if (!holds_run_of(folder, config)) {
        if (resume && is_there(run.config())) {
            throw InputError(
                "{}: the folder holds another run, and a run resumes only with the settings that "
                "it began with\n  {}",
                folder.string(), first_difference(run.config(), config));
        }
        throw InputError(
            "{}: the folder has a {} that is not this run's\n  choose another folder with --out",
            folder.string(), found->filename().string());
    }
    if (!resume) {
        throw InputError(
            "{}: the folder already holds a run of this config\n  add --resume to continue it, or "
            "choose another folder with --out",
            folder.string());
    }
}

}  // namespace

bool holds_run_of(const fs::path& folder, const Config& config) {
    try {
        return load_config(RunFiles(folder).config()) == config;
    } catch (const InputError&) {
        return false;
    }
}

std::pair<std::string, std::string> first_differing_lines(const std::string& one,
                                                          const std::string& other) {
    std::istringstream left(one);
    std::istringstream right(other);
    std::pair<std::string, std::string> lines;
    do {
        lines = {};
        std::getline(left >> std::ws, lines.first);
        std::getline(right >> std::ws, lines.second);
    } while (lines.first == lines.second && left);
    return lines;
}

/// An earlier release wrote fewer keys, so the saved config is compared as this one would write it.
std::string first_difference(const fs::path& saved, const Config& config) {
    const auto [old_line, new_line] =
        first_differing_lines(resolved_yaml(load_config(saved)), resolved_yaml(config));
    return fmt::format("{} has `{}`, where this run has `{}`", saved.string(), old_line, new_line);
}

std::shared_ptr<void> lock_folder(const fs::path& folder) {
    DIR* opened = ::opendir(folder.c_str());
    if (opened == nullptr)
        throw StorageError("{}: cannot open: {}", folder.string(), std::strerror(errno));
    std::shared_ptr<void> lock(opened, ::closedir);
    if (::flock(::dirfd(opened), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
        throw InputError(
            "{}: another process is running in this folder\n  wait for it, or choose another "
            "folder with --out",
            folder.string());
    }
    return lock;
}

fs::path choose_run_folder(const std::optional<fs::path>& requested, const Config& config,
                           bool resume) {
    if (requested) {
        refuse_if_taken(*requested, config, resume);
        return *requested;
    }
    return folder_under_runs(
        [&](const fs::path& run) { return resume && holds_run_of(run, config); });
}

fs::path folder_under_runs(const std::function<bool(const fs::path&)>& serves) {
    std::vector<fs::path> runs = entries_of(default_parent);
    std::ranges::sort(runs, std::greater{});
    if (const auto found = std::ranges::find_if(runs, serves); found != runs.end()) return *found;
    const std::string stamp =
        fmt::format("{}/{:%Y%m%d-%H%M%S}", default_parent, fmt::localtime(std::time(nullptr)));
    fs::path folder = stamp;
    for (int number = 2; is_there(folder); ++number) folder = fmt::format("{}-{}", stamp, number);
    return folder;
}

RunFolder::RunFolder(const fs::path& path, const Config& config, bool resume,
                     std::uint64_t bytes_needed)
    : RunFiles(path) {
    make_folder(path);
    lock_ = lock_folder(path);
    refuse_if_taken(path, config,
                    resume);  // Another process may have used it since it was chosen.
    std::error_code unknown;
    if (is_there(this->config())) {
        for (const fs::path& folder : {path, checkpoints()}) {
            for (const fs::path& file : entries_of(folder)) {
                if (is_unfinished_write(file)) fs::remove(file, unknown);
            }
        }
        return;
    }
    if (const std::uint64_t free = fs::space(path, unknown).available;
        !unknown && free < bytes_needed) {
        throw StorageError(
            "{}: the run needs about {}, and the disk has {} free\n  free some space, or choose "
            "another disk with --out",
            path.string(), format_bytes(bytes_needed), format_bytes(free));
    }
    write_file(this->config(), resolved_yaml(config));
}

}  // namespace espalier
