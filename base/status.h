// The exit statuses, which the C API returns too.
#pragma once

#include <string>

namespace espalier {

enum class Status { done = 0, check_failed = 1, bad_input = 2, unavailable = 3, interrupted = 130 };

struct Failure {
    Status status = Status::check_failed;
    std::string message;
};

/// For the exception that is being handled.
Failure current_failure();

}  // namespace espalier
