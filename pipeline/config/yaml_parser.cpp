// Builds a `Yaml` tree from yaml-cpp's events. Its own nodes will not do: they share what an alias
// names, allow cycles and repeated keys, and ignore merge keys.
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <map>
#include <set>
#include <sstream>

#include "base/text.h"
#include "pipeline/config/text.h"
#include "pipeline/config/yaml.h"

namespace espalier {
namespace {

using Kind = Yaml::Kind;

/// The memory that a tree may take, with its aliases expanded.
constexpr std::size_t max_tree_bytes = 16'000'000;
/// The items of a list each hold a copy of its key.
constexpr std::size_t max_key_bytes = 200;

/// Checks a map's keys, and replaces `<<` with the entries that it brings and the map lacks.
void merge_entries(Yaml& map) {
    std::set<std::string> keys;
    std::vector<Yaml> entries;
    std::vector<Yaml> merged;
    for (Yaml& entry : map.items) {
        if (!keys.insert(entry.key).second) {
            const Yaml& first = *std::ranges::find(map.items, entry.key, &Yaml::key);
            throw entry.error("the key {} is here and at {}\n  remove one of them",
                              excerpt(entry.key), first.place());
        }
    }
    for (Yaml& entry : map.items) {
        if (entry.key != "<<") {
            entries.push_back(std::move(entry));
        } else if (entry.kind == Kind::list) {
            merged = std::move(entry.items);
        } else {
            merged.push_back(std::move(entry));
        }
    }
    for (Yaml& other : merged) {
        if (other.kind != Kind::map) {
            throw other.error("<< merges sections, and got {}", describe_value(other));
        }
        for (Yaml& entry : other.items) {
            if (keys.insert(entry.key).second) entries.push_back(std::move(entry));
        }
    }
    map.items = std::move(entries);
}

class TreeBuilder final : public YAML::EventHandler {
public:
    explicit TreeBuilder(const YamlSource& source)
        : source_(std::make_shared<YamlSource>(source)), root_(at_line(1)) {}

    Yaml take_root() { return std::move(root_); }

    Yaml at_line(int line) const { return {.source = source_, .line = line}; }

    /// The line of the last value that was understood.
    int last_line() const { return last_line_; }

    void OnDocumentStart(const YAML::Mark&) override {}
    void OnDocumentEnd() override {}

    void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
        add(begin(Kind::null, mark, "?"), anchor);
    }

    void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
        const Yaml here = begin(Kind::null, mark, "?");
        const auto named = anchors_.find(anchor);
        if (named == anchors_.end()) throw here.error("this alias is inside the value it names");
        charge(named->second, open_.size(), here);
        Yaml copy = named->second;
        copy.line = here.line;
        add(std::move(copy), YAML::NullAnchor);
    }

    void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                  const std::string& text) override {
        Yaml scalar = begin(Kind::scalar, mark, tag);
        scalar.text = text;
        scalar.quoted = tag == "!";
        add(std::move(scalar), anchor);
    }

    void OnSequenceStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                         YAML::EmitterStyle::value) override {
        open_.push_back({begin(Kind::list, mark, tag), anchor});
    }

    void OnMapStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                    YAML::EmitterStyle::value) override {
        open_.push_back({begin(Kind::map, mark, tag), anchor});
    }

    void OnSequenceEnd() override { close(); }

    void OnMapEnd() override {
        merge_entries(open_.back().value);
        close();
    }

private:
    struct Open {
        Yaml value;
        YAML::anchor_t anchor;
        /// In a map, the key whose value comes next; null between entries.
        Yaml key;
    };

    Yaml begin(Kind kind, const YAML::Mark& mark, const std::string& tag) {
        Yaml value = at_line(last_line_ = mark.line + 1);
        value.kind = kind;
        if (tag != "?" && tag != "!" && !tag.starts_with("tag:yaml.org,2002:")) {
            throw value.error("the tag {} has no meaning here\n  remove it, or quote the value",
                              excerpt(tag));
        }
        charge(value, open_.size(), value);
        return value;
    }

    /// Counts `value` against the limits, before it is stored at `depth`.
    void charge(const Yaml& value, std::size_t depth, const Yaml& culprit) {
        bytes_ += sizeof(Yaml) + value.key.size() + value.text.size();
        if (depth > max_yaml_depth) {
            throw culprit.error("this is nested over the limit of {} levels", max_yaml_depth);
        }
        if (bytes_ > max_tree_bytes) {
            throw culprit.error("with its aliases expanded, this is over the limit of {} MB",
                                max_tree_bytes / 1'000'000);
        }
        for (const Yaml& item : value.items) charge(item, depth + 1, culprit);
    }

    void close() {
        Open done = std::move(open_.back());
        open_.pop_back();
        add(std::move(done.value), done.anchor);
    }

    void add(Yaml value, YAML::anchor_t anchor) {
        if (anchor != YAML::NullAnchor) {
            charge(value, open_.size(), value);
            anchors_[anchor] = value;
        }
        if (open_.empty()) {
            if (value.kind == Kind::null) return;
            if (root_.kind != Kind::null) {
                throw value.error(
                    "a second YAML document starts here\n"
                    "  check the indentation, and remove any --- line above");
            }
            root_ = std::move(value);
            return;
        }
        Open& parent = open_.back();
        if (parent.value.kind == Kind::map && parent.key.kind == Kind::null) {
            if (value.kind != Kind::scalar || value.text.size() > max_key_bytes) {
                throw value.error("a key must be a word, and this one is {}",
                                  describe_value(value));
            }
            if (!is_utf8(value.text)) throw not_utf8(value, "this key");
            parent.key = std::move(value);
            return;
        }
        if (parent.value.kind == Kind::map) {
            set_key(value, parent.key.text);
            value.line = std::exchange(parent.key, {}).line;
        }
        parent.value.items.push_back(std::move(value));
    }

    std::shared_ptr<const YamlSource> source_;
    Yaml root_;
    std::vector<Open> open_;
    std::map<YAML::anchor_t, Yaml> anchors_;
    std::size_t bytes_ = 0;
    int last_line_ = 1;
};

/// Names what editors and web pages leave in a file, which yaml-cpp would take for the end of the
/// file or for part of a key.
void check_line(std::string_view line, const Yaml& here) {
    const auto is_binary = [](char byte) { return byte != '\t' && is_control_character(byte); };
    if (std::ranges::any_of(line, is_binary)) {
        throw here.error("this is not text\n  give a YAML file, saved as UTF-8");
    }
    line = line.substr(0, line.find('#'));
    const std::size_t start = line.find_first_not_of(" \t");
    if (start == std::string_view::npos) return;
    if (line.find('\t') < start) {
        throw here.error("this line is indented with a tab\n  indent with spaces");
    }
    if (line.starts_with("```")) throw here.error("this is a Markdown fence\n  remove the line");
    const std::size_t space = line.find(no_break_space);
    if (space != std::string_view::npos &&
        (space == start || line.find_first_of(":,-", space - 1) == space - 1)) {
        throw here.error("column {} has a no-break space\n  type a plain one", space + 1);
    }
}

void read_documents(const std::string& text, TreeBuilder& builder) {
    std::istringstream stream(text);
    YAML::Parser parser(stream);
    // After some stray characters it finds empty documents for ever.
    constexpr int max_documents = 8;
    for (int documents = 0; parser.HandleNextDocument(builder); ++documents) {
        if (documents == max_documents) {
            throw builder.at_line(builder.last_line())
                .error("is not valid YAML\n  remove the stray comma or other character");
        }
    }
}

/// yaml-cpp lets an open quote swallow the rest of a file, unless that ends inside a line. Four
/// more bytes make it end so, in any encoding.
void check_quotes_are_closed(const std::string& text, const YamlSource& source) {
    TreeBuilder builder(source);
    try {
        read_documents(text + "####", builder);
    } catch (const InputError&) {
        return;  // The file's own reading reports it, unless those bytes were the cause.
    } catch (const YAML::Exception& error) {
        if (error.msg != YAML::ErrorMsg::EOF_IN_SCALAR) return;
        throw builder.at_line(builder.last_line())
            .error("a quote that opens here or just below is never closed");
    }
}

InputError syntax_error(const YAML::Exception& error, const TreeBuilder& builder,
                        std::string_view text) {
    using namespace std::string_view_literals;
    // A fault at the end of the file is put on the last line that holds something.
    const int lines =
        1 + std::ranges::count(text.substr(0, text.find_last_not_of(" \t\r\n\0"sv)), '\n');
    const bool alias = error.msg.starts_with(YAML::ErrorMsg::UNKNOWN_ANCHOR) ||
                       error.msg == YAML::ErrorMsg::ALIAS_NOT_FOUND;
    return builder.at_line(std::clamp(error.mark.line + 1, 1, lines))
        .error("is not valid YAML: {}\n  {}", error.msg,
               alias ? "put quotes round a value that starts with *, or define its anchor above"
                     : "check the indentation, brackets and quotes up to here");
}

}  // namespace

Yaml parse_yaml(std::string_view bytes, const YamlSource& source) {
    TreeBuilder builder(source);
    std::string text(bytes);
    // UTF-16 and UTF-32 have a zero in their first four bytes. Only yaml-cpp can find their lines.
    if (text.find('\0') >= 4) {
        // yaml-cpp lets a comment run on past a lone CR.
        text = with_unix_line_ends(text);
        std::istringstream lines(text.substr(text.starts_with("\xef\xbb\xbf") ? 3 : 0));
        int number = 0;
        for (std::string line; std::getline(lines, line);)
            check_line(line, builder.at_line(++number));
    }
    check_quotes_are_closed(text, source);
    try {
        read_documents(text, builder);
    } catch (const YAML::Exception& error) {
        throw syntax_error(error, builder, text);
    }
    return builder.take_root();
}

}  // namespace espalier
