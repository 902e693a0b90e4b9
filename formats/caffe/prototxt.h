// Protocol Buffers' text format as a tree with no schema, so that the files of every fork parse,
// and each field knows where it was written.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"

namespace espalier::caffe_format {

/// A value, or a section of further fields. The functions that take a name look in a section. They
/// throw InputError if the value is of another kind, or if one that cannot repeat does.
struct Field {
    enum class Kind { word, string, section };

    std::string name;
    Kind kind = Kind::section;
    /// A number or an enumerator as written, or a string without its quotes.
    std::string value;
    std::vector<Field> fields;
    std::shared_ptr<const std::string> file;
    int line = 1;

    const Field* find(std::string_view wanted) const;
    std::vector<const Field*> all(std::string_view wanted) const;
    bool has(std::string_view wanted) const { return !all(wanted).empty(); }

    /// An empty one, at this field's place, if there is none.
    Field section(std::string_view wanted) const;
    std::vector<const Field*> sections(std::string_view wanted) const;

    std::string text(std::string_view wanted, std::string_view fallback = "") const;
    std::vector<std::string> texts(std::string_view wanted) const;
    /// Within the range of a float, as all of Caffe's are.
    double number(std::string_view wanted, double fallback) const;
    std::vector<double> numbers(std::string_view wanted) const;
    /// Within 32 bits and a sign.
    std::int64_t integer(std::string_view wanted, std::int64_t fallback) const;
    std::vector<std::int64_t> integers(std::string_view wanted) const;
    bool flag(std::string_view wanted, bool fallback) const;

    /// "net.prototxt:19".
    std::string place() const;

    template <class... Args>
    InputError error(fmt::format_string<Args...> format, Args&&... args) const {
        return InputError("{}: {}", place(), fmt::format(format, std::forward<Args>(args)...));
    }
};

/// The whole file, as a section. Throws InputError, naming the file and the line.
Field read_prototxt(const std::filesystem::path& path);

}  // namespace espalier::caffe_format
