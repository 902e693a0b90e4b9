// The records of an LMDB database, in the order of their keys.
#pragma once

#include <atomic>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "base/error.h"

struct MDB_env;
struct MDB_txn;

namespace espalier {

/// Whether it is a folder with a data.mdb in it, or such a file.
bool is_lmdb(const std::filesystem::path& path);

/// It only reads, and takes no lock, so nothing may write to the database while it is open.
class Lmdb {
public:
    /// `path` is its folder, or its one file. Throws InputError, also if it has no records.
    explicit Lmdb(const std::filesystem::path& path);

    const std::string& path() const { return path_; }
    std::int64_t size() const { return std::ssize(records_); }

    /// "train_lmdb: record '00017'".
    std::string place(std::int64_t index) const;

    /// Gives `use` the record's bytes, and puts its place before any InputError. On any thread.
    auto with_record(std::int64_t index, const auto& use) const {
        const Record& record = records_.at(index);
        note_use(record.value.size());
        try {
            return use(record.value);
        } catch (const InputError& error) {
            throw InputError("{}: {}", place(index), error.what());
        }
    }

private:
    /// Both lie in the library's map of the file.
    struct Record {
        std::string_view key;
        std::string_view value;
    };

    void check(int status) const;
    void list_records();
    /// Every so often it gives the map's pages back, or they would add up to the whole file.
    void note_use(std::size_t bytes) const;

    std::string path_;
    std::shared_ptr<MDB_env> environment_;
    std::shared_ptr<MDB_txn> reading_;
    std::vector<Record> records_;

    std::string_view map_;
    /// About how much of that is in memory.
    mutable std::atomic<std::size_t> resident_bytes_ = 0;
};

}  // namespace espalier
