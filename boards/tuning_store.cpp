#include "boards/tuning_store.h"

#include "base/error.h"
#include "base/files.h"
#include "base/hash.h"
#include "boards/runner/report.h"

namespace espalier {
namespace {

/// A report's `model` is text from a file, and so cannot be part of a path.
std::filesystem::path tuning_file(std::string_view model, const std::filesystem::path& folder) {
    return folder / fmt::format("tuning-{:016x}.json", hash_bytes(model));
}

}  // namespace

Tuning remembered_tuning(std::string_view model, const std::filesystem::path& folder) try {
    if (folder.empty()) return {};
    return find_report(read_file(tuning_file(model, folder)))
        .value_or(RunnerReport{})
        .tuning.value_or(Tuning{});
} catch (const InputError&) {
    return {};
}

void check_can_remember_tuning(const std::filesystem::path& folder) {
    if (can_write_in(folder)) return;
    throw StorageError("{}\n  set ESPALIER_CACHE to a folder that you may write to",
                       folder.empty() ? "there is no cache folder to keep the tuning in"
                                      : folder.string() + ": cannot write the tuning there");
}

void remember_tuning(std::string_view model, const Tuning& tuning,
                     const std::filesystem::path& folder) {
    if (tuning.empty()) return;
    check_can_remember_tuning(folder);
    Tuning all = remembered_tuning(model, folder);
    for (const TunedKernel& tuned : tuning) record_kernel(all, tuned);
    make_folder(folder);
    write_file(tuning_file(model, folder), format_report({.tuning = all}));
}

}  // namespace espalier
