#include "pipeline/commands/outcome.h"

#include <fmt/format.h>

#include "base/error.h"
#include "pipeline/report/json.h"

namespace espalier {

std::optional<Failure> failure_of(const std::function<void()>& check) try {
    check();
    return std::nullopt;
} catch (const Error&) {
    return current_failure();
}

void fail_if_any(const std::vector<std::string>& failures) {
    if (!failures.empty()) throw CheckFailure("{}", fmt::join(failures, "\n"));
}

std::string json_of(const Failure& failure) {
    return json_text({{"passed", false},
                      {"status", static_cast<int>(failure.status)},
                      {"error", failure.message}});
}

}  // namespace espalier
