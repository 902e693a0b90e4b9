#include "data/codecs/lmdb.h"

#include <lmdb.h>
#include <sys/mman.h>

#include <cctype>
#include <fstream>
#include <sstream>

namespace espalier {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view data_file = "data.mdb";

std::string_view bytes_of(const MDB_val& value) {
    return {static_cast<const char*>(value.mv_data), value.mv_size};
}

/// The library does not tell where it has mapped the file. Empty if no file is mapped there.
std::string_view shared_map_around(const char* place) {
    const auto address = reinterpret_cast<std::uintptr_t>(place);
    std::ifstream maps("/proc/self/maps");
    for (std::string line; std::getline(maps, line);) {
        std::uintptr_t first = 0;
        std::uintptr_t end = 0;
        char dash = 0;
        std::string rights;
        std::istringstream(line) >> std::hex >> first >> dash >> end >> rights;
        if (first <= address && address < end && rights == "r--s")
            return {place - (address - first), end - first};
    }
    return {};
}

bool lies_within(std::string_view part, std::string_view whole) {
    return std::less_equal()(whole.data(), part.data()) &&
           std::less_equal()(part.data() + part.size(), whole.data() + whole.size());
}

/// A key may be any bytes.
std::string key_text(std::string_view key) {
    constexpr std::size_t longest = 200;
    std::string text;
    for (const unsigned char byte : key.substr(0, longest))
        text += std::isprint(byte) != 0 ? std::string(1, static_cast<char>(byte))
                                        : fmt::format("\\x{:02x}", byte);
    return text;
}

}  // namespace

bool is_lmdb(const fs::path& path) {
    std::error_code unreadable;
    return fs::is_regular_file(path.extension() == ".mdb" ? path : path / data_file, unreadable);
}

Lmdb::Lmdb(const fs::path& path) : path_(path.string()) {
    std::error_code no_file;
    if (!fs::exists(path, no_file)) throw InputError("{}: is not there\n  check the path", path_);
    const fs::path file = fs::is_directory(path, no_file) ? path / data_file : path;
    const std::uintmax_t file_bytes = fs::file_size(file, no_file);
    if (no_file) {
        throw InputError("{}: is not an LMDB database\n  give the folder that holds its {}", path_,
                         data_file);
    }
    if (file_bytes == 0) check(MDB_INVALID);
    MDB_env* environment = nullptr;
    check(mdb_env_create(&environment));
    environment_.reset(environment, mdb_env_close);
    // Writers reserve a terabyte, and the map would be as large as theirs.
    check(mdb_env_set_mapsize(environment, file_bytes));
    check(mdb_env_open(environment, file.c_str(),
                       MDB_RDONLY | MDB_NOSUBDIR | MDB_NOLOCK | MDB_NOTLS, 0));

    MDB_envinfo info{};
    MDB_stat pages{};
    check(mdb_env_info(environment, &info));
    check(mdb_env_stat(environment, &pages));
    if (info.me_last_pgno >= file_bytes / pages.ms_psize) {
        throw InputError("{}: is cut short: it has {} of its {} bytes\n  copy it again",
                         file.string(), file_bytes, (info.me_last_pgno + 1) * pages.ms_psize);
    }
    list_records();
    if (records_.empty()) {
        throw InputError("{}: has no records\n  write it again, and commit the transaction", path_);
    }
}

void Lmdb::check(int status) const {
    if (status == MDB_SUCCESS) return;
    throw InputError(
        "{}: cannot be read as LMDB{}: {}\n  {}", path_,
        records_.empty() ? "" : fmt::format(" after key '{}'", key_text(records_.back().key)),
        mdb_strerror(status),
        status > 0 ? "check its path and permissions" : "copy it or write it again");
}

void Lmdb::list_records() {
    MDB_txn* reading = nullptr;
    check(mdb_txn_begin(environment_.get(), nullptr, MDB_RDONLY, &reading));
    reading_.reset(reading, mdb_txn_abort);
    MDB_dbi table = 0;
    check(mdb_dbi_open(reading, nullptr, 0, &table));
    MDB_cursor* cursor = nullptr;
    check(mdb_cursor_open(reading, table, &cursor));
    const std::shared_ptr<MDB_cursor> closer(cursor, mdb_cursor_close);
    MDB_val key{};
    MDB_val value{};
    for (int status = 0;
         (status = mdb_cursor_get(cursor, &key, &value, MDB_NEXT)) != MDB_NOTFOUND;) {
        check(status);
        if (map_.empty()) map_ = shared_map_around(static_cast<const char*>(key.mv_data));
        check(lies_within(bytes_of(key), map_) ? MDB_SUCCESS : MDB_CORRUPTED);
        records_.push_back({bytes_of(key), bytes_of(value)});
        if (!lies_within(bytes_of(value), map_)) {
            throw InputError(
                "{}: is damaged: it ends past the file's end\n  copy the database or write it "
                "again",
                place(size() - 1));
        }
        note_use(0);
    }
}

std::string Lmdb::place(std::int64_t index) const {
    return fmt::format("{}: record '{}'", path_, key_text(records_.at(index).key));
}

void Lmdb::note_use(std::size_t bytes) const {
    // Touching one page maps those around it too.
    constexpr std::size_t around_each = 128 << 10;
    constexpr std::size_t most_resident = 16 << 20;
    if ((resident_bytes_ += bytes + around_each) <= most_resident) return;
    resident_bytes_ = 0;
    ::madvise(const_cast<char*>(map_.data()), map_.size(), MADV_DONTNEED);
}

}  // namespace espalier
