#include "boards/transport/printed_times.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <optional>

#include "base/error.h"
#include "base/names.h"
#include "boards/transport/process.h"

namespace espalier {
namespace {

constexpr std::string_view digit_bytes = "0123456789";
constexpr std::string_view blank_bytes = " \t";

std::string_view without_blanks(std::string_view text) {
    text.remove_prefix(std::min(text.size(), text.find_first_not_of(blank_bytes)));
    return text.substr(0, text.find_last_not_of(blank_bytes) + 1);
}

/// Without a terminal's sequences for colour and the like: escape, '[', and all up to a letter.
std::string without_colours(std::string line) {
    for (std::size_t at = 0; (at = line.find("\x1b[", at)) != std::string::npos;)
        line.erase(at,
                   std::min(line.size(), line.find_first_not_of("0123456789;?", at + 2)) + 1 - at);
    return line;
}

std::optional<double> milliseconds_in(std::string_view unit) {
    constexpr auto units =
        std::to_array<std::pair<std::string_view, double>>({{"ms", 1},
                                                            {"msec", 1},
                                                            {"milliseconds", 1},
                                                            {"s", 1e3},
                                                            {"sec", 1e3},
                                                            {"seconds", 1e3},
                                                            {"us", 1e-3},
                                                            {"usec", 1e-3},
                                                            {"\u00b5s", 1e-3},
                                                            {"\u03bcs", 1e-3},
                                                            {"microseconds", 1e-3},
                                                            {"ns", 1e-6}});
    for (const auto& [name, ms] : units) {
        if (lower_case(unit) == name) return ms;
    }
    return std::nullopt;
}

std::optional<double> time_on(std::string_view line) {
    if (line.starts_with('+')) line.remove_prefix(1);
    double number = 0;
    const char* end = line.data() + line.size();
    const std::string_view unit =
        without_blanks({std::from_chars(line.data(), end, number).ptr, end});
    const double ms = number * (unit.empty() ? 1 : milliseconds_in(unit).value_or(0));
    return ms > 0 && std::isfinite(ms) ? std::optional(ms) : std::nullopt;
}

bool has_digit(std::string_view text) {
    return text.find_first_of(digit_bytes) != std::string_view::npos;
}

/// It has numbers and no words, a number with a unit of time or after a word for time, or it begins
/// with a fraction.
bool may_be_a_time(std::string_view line) {
    const auto is_letter = [](unsigned char byte) { return std::isalpha(byte) != 0; };
    bool has_number = has_digit(line);
    bool has_word = false;
    for (auto end = line.begin(); end != line.end();) {
        const auto begin = std::find_if(end, line.end(), is_letter);
        end = std::find_if_not(begin, line.end(), is_letter);
        const std::string word = lower_case(std::string_view(begin, end));
        const std::string_view before(line.begin(), begin);
        // Bytes outside ASCII may be a space that does not break, or the mu of microseconds.
        const auto last = std::find_if(before.rbegin(), before.rend(),
                                       [](unsigned char byte) { return std::isgraph(byte) != 0; });
        const bool after_digit = last != before.rend() && has_digit({&*last, 1});
        if (milliseconds_in(word)) {
            if (after_digit) return true;
        } else if (word == "time" || word == "latency" || word == "elapsed" || word == "took") {
            if (has_digit(std::string_view(end, line.end()))) return true;
            has_word = true;
        } else if (word == "nan" || word == "inf" || word == "infinity") {
            has_number = true;
        } else if (!word.empty() && !(word == "e" && after_digit)) {
            has_word = true;
        }
    }
    const std::size_t point = line.find_first_not_of(digit_bytes);
    const bool fraction = point > 0 && point < line.size() - 1 &&
                          (line[point] == '.' || line[point] == ',') &&
                          has_digit(line.substr(point + 1, 1));
    return (has_number && !has_word) || fraction;
}

}  // namespace

PrintedTimes read_printed_times(std::string_view text) {
    PrintedTimes times;
    while (!text.empty()) {
        const std::string_view raw = text.substr(0, text.find_first_of("\r\n"));
        text.remove_prefix(std::min(text.size(), raw.size() + 1));
        const std::string line(without_blanks(without_colours(std::string(raw))));
        if (const auto ms = time_on(line)) {
            times.ms.push_back(*ms);
        } else if (may_be_a_time(line)) {
            throw InputError(
                "this line may be a time, and cannot be read as one{}\n  print each run as one "
                "number above 0 on its own line, like 120.5{}, and other lines with >&2",
                quote_tail(line),
                line.find(',') == std::string::npos ? "" : " (with LC_ALL=C, for a decimal point)");
        } else if (has_digit(line)) {
            times.passed_over.push_back(line);
        }
    }
    return times;
}

}  // namespace espalier
