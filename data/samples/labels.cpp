#include "data/samples/labels.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"

namespace espalier {
namespace {

std::optional<std::int32_t> class_of(double stored, const DataSettings& settings) {
    if (stored != std::floor(stored) || std::abs(stored) > 0x1p53) return std::nullopt;
    auto number = static_cast<std::int64_t>(stored);
    if (number == settings.ignore_label) return ignored_label;
    if (!settings.classes.empty()) {
        const auto entry = settings.classes.find(number);
        if (entry == settings.classes.end()) return std::nullopt;
        number = entry->second;
        if (number == ignored_label) return ignored_label;
    }
    if (number < 0 || number > std::numeric_limits<std::int32_t>::max()) return std::nullopt;
    return static_cast<std::int32_t>(number);
}

/// Why `class_of` has no answer, and the remedy.
std::string no_class(double stored, const DataSettings& settings) {
    if (stored != std::floor(stored)) {
        return "is not a whole number\n"
               "  number the classes 0, 1, 2...; to regress on such values, set loss: mse";
    }
    return fmt::format("{}, or set data.ignore_label: {}",
                       settings.classes.empty()
                           ? "is not a class\n  number the classes 0, 1, 2..."
                           : "has no class in data.classes\n  give it one there",
                       stored);
}

std::string past_classes(double stored, std::int64_t number, std::int64_t classes,
                         const DataSettings& settings) {
    const std::string fault =
        fmt::format("is past the model's {} classes, 0 to {}", classes, classes - 1);
    if (!settings.classes.empty()) {
        return fmt::format("data.classes maps to {}, and that {}\n  map it to one of those", number,
                           fault);
    }
    return fmt::format(
        "{0}\n  map the masks' values to classes, as in data.classes: {{0: 0, {1}: 1}}, or, if {1} "
        "marks what "
        "has no label, set data.ignore_label: {1}",
        fault, stored);
}

}  // namespace

std::vector<std::int32_t> class_numbers(const std::vector<double>& labels, const Column& column,
                                        const DataSettings& settings) {
    std::vector<std::int32_t> numbers;
    for (const double label : labels) {
        const auto number = class_of(label, settings);
        if (!number) {
            throw InputError("{} has the label {}, which {}", column.place(std::ssize(numbers)),
                             label, no_class(label, settings));
        }
        numbers.push_back(*number);
    }
    return numbers;
}

void check_class_numbers(const std::vector<std::int32_t>& numbers, const Column& column,
                         std::int64_t classes) {
    const auto bad = std::ranges::find_if(numbers, [&](auto number) { return number >= classes; });
    if (bad == numbers.end()) return;
    const auto [least, most] = std::ranges::minmax(numbers);
    throw InputError(
        "{} has the label {}, and the model has {} classes, 0 to {}\n"
        "  the labels go from {} to {}: {}give the model {} outputs",
        column.place(bad - numbers.begin()), *bad, classes, classes - 1, std::max(least, 0), most,
        least == 1 && most == classes ? "subtract 1 from them, or " : "", std::int64_t{most} + 1);
}

void append_mask_classes(const Raster& mask, const Column& column, std::int64_t index,
                         const DataSettings& settings, std::int64_t classes,
                         std::vector<std::int32_t>& numbers) {
    const auto checked_class = [&](double stored) {
        const auto number = class_of(stored, settings);
        if (number && *number < classes) return *number;
        throw InputError(
            "{} has the value {}, which {}", column.place(index), stored,
            number ? past_classes(stored, *number, classes, settings) : no_class(stored, settings));
    };
    const auto append = [&](const auto& values) {
        std::int32_t number = 0;
        for (std::size_t i = 0; i < values.size(); ++i) {
            // Masks are mostly long runs of one value.
            if (i == 0 || values[i] != values[i - 1]) number = checked_class(values[i]);
            numbers.push_back(number);
        }
    };
    std::visit(append, mask.values);
}

}  // namespace espalier
