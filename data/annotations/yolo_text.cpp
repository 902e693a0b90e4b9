#include "data/annotations/yolo_text.h"

#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>
#include <set>
#include <span>
#include <tuple>

#include "base/error.h"
#include "base/text.h"
#include "data/class_names.h"

namespace espalier {
namespace {

constexpr std::string_view blanks = " \t";

/// An alias can repeat a value, so the file's size does not bound these.
constexpr std::size_t max_yaml_value_bytes = 1000;
constexpr std::size_t max_split_entries = 10'000;

/// How far past the picture's edge a coordinate may be. Tools let a box be dragged over it.
constexpr double edge_slack = 0.1;

class DescriptionReader {
public:
    explicit DescriptionReader(std::string_view file) : file_(file) {}

    YoloDescription read(const YAML::Node& root) const {
        YoloDescription description;
        if (!root.IsMap()) return description;
        for (const auto& entry : root) {
            if (entry.second.IsNull()) continue;
            const std::string& key = entry.first.Scalar();
            if (key == "path") description.path = text(entry.second, key);
            if (key == "train") description.train = paths(entry.second, key);
            if (key == "val" || key == "valid" || key == "validation")
                description.val = paths(entry.second, key);
            if (key == "test") description.test = paths(entry.second, key);
            if (key == "names") description.categories = categories(entry.second);
            if (key == "kpt_shape") description.keypoint_values = keypoint_values(entry.second);
        }
        return description;
    }

private:
    InputError fault(const YAML::Node& node, std::string_view message) const {
        return InputError("{}:{}: {}", file_, node.Mark().line + 1, message);
    }

    std::string text(const YAML::Node& node, std::string_view key) const {
        if (node.IsNull()) return {};
        if (node.IsScalar() && node.Scalar().size() <= max_yaml_value_bytes) return node.Scalar();
        throw fault(node, fmt::format("{} must have plain text here, of at most {} bytes\n"
                                      "  correct it, or put quotes round it",
                                      key, max_yaml_value_bytes));
    }

    std::vector<std::string> paths(const YAML::Node& node, std::string_view key) const {
        if (node.size() > max_split_entries) {
            throw fault(node, fmt::format("{} has over {} entries\n  list them in a .txt file", key,
                                          max_split_entries));
        }
        std::vector<std::string> entries(node.IsSequence() ? node.size() : 1);
        for (std::size_t i = 0; i < entries.size(); ++i)
            entries[i] = text(node.IsSequence() ? node[i] : node, key);
        std::erase(entries, "");
        return entries;
    }

    std::vector<Category> categories(const YAML::Node& node) const {
        const auto misshapen = [&](const YAML::Node& at) {
            return fault(at, fmt::format("names must be a list, or a map from numbers below {}, "
                                         "each given once\n"
                                         "  write it like [cat, dog] or {{0: cat, 1: dog}}",
                                         max_box_classes));
        };
        if (node.IsScalar()) throw misshapen(node);
        std::map<std::int64_t, std::string> names;
        for (const auto& entry : node) {
            const YAML::Node& name = node.IsMap() ? entry.second : entry;
            const auto id = node.IsMap() ? number_named(entry.first.Scalar()) : std::ssize(names);
            if (!id || *id >= max_box_classes || !names.emplace(*id, text(name, "names")).second)
                throw misshapen(name);
        }
        std::vector<Category> all;
        all.reserve(names.size());
        for (auto& [id, name] : names) all.push_back({id, std::move(name)});
        return all;
    }

    std::size_t keypoint_values(const YAML::Node& node) const {
        if (node.IsSequence() && node.size() == 2) {
            const std::int64_t points = number_named(node[0].Scalar()).value_or(0);
            const std::int64_t each = number_named(node[1].Scalar()).value_or(0);
            if (points > 0 && points < max_box_classes && (each == 2 || each == 3))
                return static_cast<std::size_t>(points * each);
        }
        throw fault(node,
                    "kpt_shape must give the number of keypoints, and then 2 or 3\n"
                    "  write it like [17, 3]");
    }

    std::string_view file_;
};

std::vector<double> numbers_in(std::string_view line) {
    std::vector<double> numbers;
    while (!line.empty()) {
        const std::string_view word = line.substr(0, line.find_first_of(blanks));
        const char* end = word.data() + word.size();
        double& number = numbers.emplace_back();
        const auto parsed = std::from_chars(word.data() + (word[0] == '+' ? 1 : 0), end, number);
        if (parsed.ec != std::errc{} || parsed.ptr != end || !std::isfinite(number)) {
            throw InputError(
                "'{}' is not a number\n"
                "  write a class's number and a box, with spaces between: 0 0.5 0.5 0.2 0.1",
                recordable_name(word.substr(0, 40)));
        }
        line.remove_prefix(std::min(line.find_first_not_of(blanks, word.size()), line.size()));
    }
    return numbers;
}

void check_fractions(std::span<const double> coordinates) {
    for (const double value : coordinates) {
        if (value >= -edge_slack && value <= 1 + edge_slack) continue;
        throw InputError(
            "{} is not a fraction of the picture, from 0 to 1\n"
            "  if these are pixels, divide them by the picture's width and height",
            value);
    }
}

/// A box, and then x, y and a visibility of 0, 1 or 2 for each point. A polygon along the
/// picture's edge can have 0 and 1 in those places, but it has an even count.
bool looks_like_keypoints(std::span<const double> values) {
    if (values.size() < 7 || (values.size() - 4) % 3 != 0) return false;
    bool visible = false;
    for (std::size_t at = 6; at < values.size(); at += 3) {
        if (values[at] != 0 && values[at] != 1 && values[at] != 2) return false;
        visible = visible || values[at] == 2;
    }
    return visible || values.size() % 2 == 1;
}

Rectangle box_round(std::span<const double> points) {
    check_fractions(points);
    Rectangle box{points[0], points[1], points[0], points[1]};
    for (std::size_t at = 2; at < points.size(); at += 2) {
        box = {std::min(box.left, points[at]), std::min(box.top, points[at + 1]),
               std::max(box.right, points[at]), std::max(box.bottom, points[at + 1])};
    }
    return box;
}

/// `values` follow the class. Any of the forms may end with a confidence, which is not used.
Rectangle place_of(std::span<const double> values, std::size_t keypoint_values) {
    const std::size_t count = values.size();
    const auto is_box_and = [&](std::size_t more) {
        return count == 4 + more || count == 5 + more;
    };
    if (is_box_and(0) || is_box_and(keypoint_values)) {
        check_fractions(values.first(4));
        if (values[2] < 0 || values[3] < 0) {
            throw InputError(
                "the box has a width or height below 0\n"
                "  give its centre's x and y, and then its width and height");
        }
        return {values[0] - values[2] / 2, values[1] - values[3] / 2, values[0] + values[2] / 2,
                values[1] + values[3] / 2};
    }
    if (count < 4 || keypoint_values > 0) {
        throw InputError(
            "has {} numbers, and needs {}\n"
            "  give the class, the centre's x and y, the width and the height{}",
            count + 1, 5 + keypoint_values,
            keypoint_values > 0 ? ", and the keypoints of kpt_shape" : "");
    }
    if (looks_like_keypoints(values)) {
        throw InputError(
            "seems to have keypoints after its box\n  add `kpt_shape: [{}, 3]` to data.yaml",
            (count - 4) / 3);
    }
    return box_round(values.first(count - count % 2));
}

ObjectBox labelled_box(std::string_view line, std::size_t keypoint_values) {
    const std::vector<double> numbers = numbers_in(line);
    const double label = numbers[0];
    if (label < 0 || label >= static_cast<double>(max_box_classes) || label != std::floor(label)) {
        throw InputError(
            "the class is {}, and must be a whole number from 0 to {}\n"
            "  begin each line with the class's number",
            label, max_box_classes - 1);
    }
    return {place_of(std::span(numbers).subspan(1), keypoint_values),
            static_cast<std::int32_t>(label)};
}

}  // namespace

YoloDescription parse_yolo_description(std::string_view text, std::string_view file) {
    try {
        // yaml-cpp reads UTF-16, which has zeros, and lets a comment run on past a lone CR.
        const bool wide = text.find('\0') != std::string_view::npos;
        return DescriptionReader(file).read(
            YAML::Load(wide ? std::string(text) : with_unix_line_ends(text)));
    } catch (const YAML::Exception& error) {
        throw InputError(
            "{}:{}: is not valid YAML: {}\n  check the brackets and quotes up to here, and use "
            "plain spaces, not tabs or no-break ones",
            file, std::max(error.mark.line + 1, 1), recordable_name(error.msg));
    }
}

std::vector<std::string> trimmed_lines(std::string_view text, std::string_view file) {
    if (text.find('\0') != std::string_view::npos)
        throw InputError("{}: is not plain text\n  save it as UTF-8", file);
    if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
    std::vector<std::string> lines = split_class_names(with_unix_line_ends(text));
    for (std::string& line : lines) {
        line.erase(line.find_last_not_of(blanks) + 1);
        line.erase(0, line.find_first_not_of(blanks));
    }
    while (!lines.empty() && lines.back().empty()) lines.pop_back();
    return lines;
}

ObjectBoxes parse_yolo_labels(std::string_view text, std::size_t keypoint_values,
                              std::string_view file) {
    ObjectBoxes boxes;
    std::set<std::tuple<std::int32_t, double, double, double, double>> seen;
    std::size_t number = 0;
    for (const std::string& line : trimmed_lines(text, file)) {
        ++number;
        if (line.empty() || line[0] == '#') continue;
        const ObjectBox box = at_place(fmt::format("{}:{}", file, number),
                                       [&] { return labelled_box(line, keypoint_values); });
        const auto& [left, top, right, bottom] = box.place;
        if (seen.emplace(box.label, left, top, right, bottom).second) boxes.push_back(box);
    }
    return boxes;
}

}  // namespace espalier
