#include "pipeline/report/junit.h"

#include <fmt/core.h>

#include <algorithm>

#include "pipeline/config/text.h"

namespace espalier {
namespace {

/// XML has no way to write most control characters, or bytes that are not text.
std::string escaped(std::string_view text) {
    const bool unicode = is_utf8(text);
    std::string xml;
    for (const char byte : text) {
        if (std::string_view("&<>\"\n").find(byte) != std::string_view::npos) {
            xml += fmt::format("&#{};", static_cast<int>(byte));
        } else {
            xml += is_control_character(byte) || (!unicode && (byte & 0x80) != 0) ? '?' : byte;
        }
    }
    return xml;
}

/// `fault` is "failure" or "error".
std::string suite_xml(std::string_view suite, const std::vector<Check>& checks,
                      std::string_view fault) {
    const auto faults = std::ranges::count(checks, false, &Check::passed);
    std::string xml = fmt::format(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n"
        "  <testsuite name=\"{}\" tests=\"{}\" failures=\"{}\" errors=\"{}\">\n",
        escaped(suite), checks.size(), fault == "failure" ? faults : 0,
        fault == "error" ? faults : 0);
    for (const Check& check : checks) {
        const std::string detail = escaped(check.detail);
        xml += fmt::format("    <testcase classname=\"{}\" name=\"{}\">{}</testcase>\n",
                           escaped(suite), escaped(check.name),
                           check.passed
                               ? fmt::format("<system-out>{}</system-out>", detail)
                               : fmt::format("<{0} message=\"{1}\">{1}</{0}>", fault, detail));
    }
    return xml + "  </testsuite>\n</testsuites>\n";
}

}  // namespace

std::string junit_xml(std::string_view suite, const std::vector<Check>& checks) {
    return suite_xml(suite, checks, "failure");
}

std::string junit_error_xml(std::string_view suite, std::string_view message) {
    return suite_xml(suite, {{"the checks run", false, std::string(message)}}, "error");
}

}  // namespace espalier
