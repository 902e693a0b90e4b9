#include "formats/caffe/prototxt.h"

#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>

#include <charconv>
#include <cmath>
#include <limits>

#include "base/files.h"
#include "base/names.h"
#include "base/text.h"

namespace espalier::caffe_format {
namespace {

namespace io = google::protobuf::io;
using Tokenizer = io::Tokenizer;

constexpr std::uint64_t max_prototxt_bytes = 4'000'000;
constexpr int max_depth = 32;
constexpr std::size_t longest_shown = 60;

class Parser : io::ErrorCollector {
public:
    Parser(const std::string& text, const std::string& file)
        : file_(std::make_shared<const std::string>(file)),
          stream_(text.data(), static_cast<int>(text.size())),
          tokens_(&stream_, this) {
        tokens_.set_comment_style(Tokenizer::SH_COMMENT_STYLE);
        tokens_.set_allow_f_after_float(true);
    }

    Field parse() {
        Field root = here();
        // Unlike `Next`, this passes over a byte-order mark.
        tokens_.NextWithComments(nullptr, nullptr, nullptr);
        throw_any_fault();
        while (token().type != Tokenizer::TYPE_END) read_field(root, 0);
        return root;
    }

private:
    void AddError(int line, io::ColumnNumber, const std::string& message) override {
        if (fault_.empty()) fault_ = fmt::format("{}:{}: {}", *file_, line + 1, message);
    }

    const Tokenizer::Token& token() { return tokens_.current(); }

    Field here() { return {.file = file_, .line = token().line + 1}; }

    void throw_any_fault() const {
        if (!fault_.empty()) throw InputError("{}", fault_);
    }

    void advance() {
        tokens_.Next();
        throw_any_fault();
    }

    bool take(std::string_view symbol) {
        if (token().text != symbol) return false;
        advance();
        return true;
    }

    InputError expected(std::string_view what) {
        if (token().type == Tokenizer::TYPE_END)
            return here().error("the file ends where {} should be", what);
        return here().error("'{}' stands where {} should be", token().text.substr(0, longest_shown),
                            what);
    }

    void read_field(Field& parent, int depth) {
        if (token().type != Tokenizer::TYPE_IDENTIFIER) throw expected("the name of a field");
        Field field = here();
        field.name = token().text;
        advance();
        const bool colon = take(":");
        if (!take("[")) {
            parent.fields.push_back(with_value(std::move(field), colon, depth));
        } else if (!take("]")) {
            if (field.name.size() > longest_shown) throw field.error("a list's name is too long");
            do {
                parent.fields.push_back(with_value(field, colon, depth));
            } while (take(","));
            if (!take("]")) throw expected("',' or ']'");
        }
        if (!take(",")) take(";");
    }

    Field with_value(Field field, bool colon, int depth) {
        if (const bool brace = take("{"); brace || take("<")) {
            if (depth == max_depth)
                throw field.error("sections nest deeper than the limit of {}", max_depth);
            while (!take(brace ? "}" : ">")) {
                if (token().type == Tokenizer::TYPE_END)
                    throw field.error("this '{}' is never closed", field.name);
                read_field(field, depth + 1);
            }
        } else if (!colon) {
            throw expected("':' or '{'");
        } else if (token().type == Tokenizer::TYPE_STRING) {
            field.kind = Field::Kind::string;
            for (; token().type == Tokenizer::TYPE_STRING; advance())
                Tokenizer::ParseStringAppend(token().text, &field.value);
        } else {
            field.kind = Field::Kind::word;
            if (take("-")) field.value += '-';
            if (token().type == Tokenizer::TYPE_SYMBOL || token().type == Tokenizer::TYPE_END)
                throw expected("a value");
            field.value += token().text;
            advance();
        }
        return field;
    }

    std::shared_ptr<const std::string> file_;
    std::string fault_;
    io::ArrayInputStream stream_;
    Tokenizer tokens_;
};

InputError misfit(const Field& field, std::string_view wanted) {
    if (field.kind == Field::Kind::section)
        return field.error("{} is a section, and must be {}", field.name, wanted);
    return field.error("{} is '{}', and must be {}", field.name,
                       field.value.substr(0, longest_shown), wanted);
}

const Field* as_section(const Field& field) {
    if (field.kind != Field::Kind::section) throw misfit(field, "a section in braces");
    return &field;
}

std::string as_text(const Field& field) {
    if (field.kind == Field::Kind::section) throw misfit(field, "text");
    return field.value;
}

double as_number(const Field& field) {
    std::string_view digits = field.value;
    if (digits.ends_with('f') || digits.ends_with('F')) digits.remove_suffix(1);
    double value = 0;
    const auto [end, fault] = std::from_chars(digits.begin(), digits.end(), value);
    if (fault != std::errc() || end != digits.end() || !std::isfinite(static_cast<float>(value)))
        throw misfit(field, "a finite number");
    return value;
}

/// As in C, a leading 0 means octal, and 0x hexadecimal.
std::int64_t as_integer(const Field& field) {
    const bool negative = field.value.starts_with('-');
    const std::string digits = field.value.substr(negative ? 1 : 0);
    std::uint64_t size = 0;
    if (field.kind != Field::Kind::word ||
        !Tokenizer::ParseInteger(digits, std::numeric_limits<std::uint32_t>::max(), &size)) {
        throw misfit(field, "a whole number of up to 32 bits");
    }
    return (negative ? -1 : 1) * static_cast<std::int64_t>(size);
}

template <class Convert>
auto each(const std::vector<const Field*>& fields, Convert convert) {
    std::vector<decltype(convert(*fields[0]))> values;
    values.reserve(fields.size());
    for (const Field* field : fields) values.push_back(convert(*field));
    return values;
}

}  // namespace

std::vector<const Field*> Field::all(std::string_view wanted) const {
    std::vector<const Field*> found;
    for (const Field& field : fields) {
        if (field.name == wanted) found.push_back(&field);
    }
    return found;
}

const Field* Field::find(std::string_view wanted) const {
    const std::vector<const Field*> found = all(wanted);
    if (found.size() > 1)
        throw found[1]->error("{} was already given on line {}", wanted, found[0]->line);
    return found.empty() ? nullptr : found[0];
}

Field Field::section(std::string_view wanted) const {
    const Field* found = find(wanted);
    if (found != nullptr) return *as_section(*found);
    return {.name = std::string(wanted), .file = file, .line = line};
}

std::vector<const Field*> Field::sections(std::string_view wanted) const {
    return each(all(wanted), as_section);
}

std::string Field::text(std::string_view wanted, std::string_view fallback) const {
    const Field* found = find(wanted);
    return found != nullptr ? as_text(*found) : std::string(fallback);
}

std::vector<std::string> Field::texts(std::string_view wanted) const {
    return each(all(wanted), as_text);
}

double Field::number(std::string_view wanted, double fallback) const {
    const Field* found = find(wanted);
    return found != nullptr ? as_number(*found) : fallback;
}

std::vector<double> Field::numbers(std::string_view wanted) const {
    return each(all(wanted), as_number);
}

std::int64_t Field::integer(std::string_view wanted, std::int64_t fallback) const {
    const Field* found = find(wanted);
    return found != nullptr ? as_integer(*found) : fallback;
}

std::vector<std::int64_t> Field::integers(std::string_view wanted) const {
    return each(all(wanted), as_integer);
}

bool Field::flag(std::string_view wanted, bool fallback) const {
    const Field* found = find(wanted);
    if (found == nullptr) return fallback;
    const std::string word = lower_case(found->value);
    if (word == "true" || word == "t" || word == "1") return true;
    if (word == "false" || word == "f" || word == "0") return false;
    throw misfit(*found, "true or false");
}

std::string Field::place() const {
    return fmt::format("{}:{}", *file, line);
}

Field read_prototxt(const std::filesystem::path& path) {
    // The tokenizer lets a comment run on past a lone CR.
    const std::string text = with_unix_line_ends(read_file(path, max_prototxt_bytes));
    if (text.find('\0') != std::string::npos) {
        throw InputError("{}: it is binary or UTF-16\n  give a .prototxt, saved as UTF-8",
                         path.string());
    }
    return Parser(text, path.string()).parse();
}

}  // namespace espalier::caffe_format
