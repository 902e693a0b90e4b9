#include "trainer/loop/checkpoint_folder.h"

#include <algorithm>
#include <cctype>
#include <charconv>

#include "base/files.h"
#include "trainer/loop/checkpoint.h"

namespace espalier {
namespace {

namespace fs = std::filesystem;

/// The number that the file's name starts with; -1 if it is not one of ours.
std::int64_t iterations_of(const fs::path& file) {
    const std::string name = file.filename().string();
    std::int64_t iterations = -1;
    if (file.extension() == ".ckpt")
        std::from_chars(name.data(), name.data() + name.size(), iterations);
    return iterations;
}

bool ends_a_stage(const fs::path& file) {
    return file.filename().string().find('-') != std::string::npos;
}

/// A stage's name may be any text.
std::string safe_in_file_name(std::string_view name) {
    std::string safe(name.substr(0, 40));
    std::ranges::replace_if(
        safe, [](unsigned char letter) { return std::isalnum(letter) == 0; }, '_');
    return safe;
}

}  // namespace

fs::path save_checkpoint(const fs::path& folder, const TrainingState& state,
                         std::int64_t iterations_done,
                         std::optional<std::string_view> finished_stage) {
    fs::path file =
        folder / fmt::format("{:08}{}.ckpt", iterations_done,
                             finished_stage ? "-" + safe_in_file_name(*finished_stage) : "");
    make_folder(folder);
    write_file(file, serialize_checkpoint(state));

    // Files newer than this one are damaged ones that a resume passed over, and must not count as
    // kept.
    int kept = 0;
    for (const fs::path& other : list_checkpoints(folder)) {
        if (ends_a_stage(other) || iterations_of(other) > iterations_done || ++kept <= 2) continue;
        std::error_code ignored;
        fs::remove(other, ignored);
    }
    return file;
}

std::vector<fs::path> list_checkpoints(const fs::path& folder) {
    std::vector<fs::path> files;
    std::error_code no_folder;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder, no_folder)) {
        if (iterations_of(entry.path()) >= 0) files.push_back(entry.path());
    }
    std::ranges::sort(files, std::greater{}, iterations_of);
    return files;
}

std::optional<TrainingState> load_newest_checkpoint(
    const fs::path& folder, const std::function<void(const std::string&)>& skipped) {
    for (const fs::path& file : list_checkpoints(folder)) {
        try {
            return parse_checkpoint(read_file(file), file);
        } catch (const NewerCheckpoint&) {
            throw;
        } catch (const InputError& error) {
            skipped(error.what());
        }
    }
    return std::nullopt;
}

}  // namespace espalier
