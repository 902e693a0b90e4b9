#include "data/codecs/npz.h"

#include <zip.h>

#include <memory>

#include "base/error.h"
#include "base/files.h"
#include "data/codecs/npy.h"

namespace espalier {
namespace {

constexpr std::string_view member_extension = ".npy";

using Archive = std::unique_ptr<zip_t, void (*)(zip_t*)>;

InputError unreadable_archive(const std::filesystem::path& path, std::string_view reason) {
    return InputError(
        "{}: cannot be read as an .npz file: {}\n  copy it again, or write it with numpy.savez",
        path.string(), reason);
}

Archive open_archive(const std::filesystem::path& path) {
    int code = 0;
    Archive archive(zip_open(path.c_str(), ZIP_RDONLY, &code), zip_discard);
    if (archive) return archive;
    zip_error_t error;
    zip_error_init_with_code(&error, code);
    const std::string reason = zip_error_strerror(&error);
    zip_error_fini(&error);
    throw unreadable_archive(
        path, code == ZIP_ER_NOZIP ? "it is truncated, or not a zip archive" : reason);
}

}  // namespace

std::vector<std::string> npz_names(const std::filesystem::path& path) {
    const Archive archive = open_archive(path);
    std::vector<std::string> names;
    for (zip_int64_t i = 0; i < zip_get_num_entries(archive.get(), 0); ++i) {
        const char* stored = zip_get_name(archive.get(), i, 0);
        const std::string_view name = stored == nullptr ? "" : stored;
        if (name.ends_with(member_extension))
            names.emplace_back(name.substr(0, name.size() - member_extension.size()));
    }
    if (names.empty()) throw unreadable_archive(path, "it holds no arrays");
    return names;
}

StoredArray open_npz(const std::filesystem::path& path, const std::string& name) {
    const Archive archive = open_archive(path);
    const std::string member = name + std::string(member_extension);
    zip_stat_t status;
    const std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> file(
        zip_fopen(archive.get(), member.c_str(), 0), zip_fclose);
    if (!file || zip_stat(archive.get(), member.c_str(), 0, &status) != 0)
        throw unreadable_archive(path, zip_strerror(archive.get()));
    const std::string source = fmt::format("{}[{}]", path.string(), name);
    if (status.size > max_array_bytes) {
        throw InputError("{}: unpacks to {}, and the limit is {}\n  save it as an .npy file",
                         source, format_bytes(status.size), format_bytes(max_array_bytes));
    }

    // The checksum is verified by the read that finds the end.
    const auto content = std::make_shared<std::string>();
    content->reserve(status.size);
    std::string step(std::size_t{1} << 17, '\0');
    while (const zip_int64_t count = zip_fread(file.get(), step.data(), step.size())) {
        if (count < 0) throw unreadable_archive(path, zip_file_strerror(file.get()));
        if (content->size() + count > status.size) throw unreadable_archive(path, "it is damaged");
        content->append(step, 0, count);
    }
    StoredArray array = at_place(source, [&] { return parse_npy(*content); });
    array.source = source;
    array.memory = content;
    return array;
}

}  // namespace espalier
