// How a command ends. It returns an outcome, which `json_of` turns into the document that --json
// prints; or, having none, it throws an error of base/error.h. An outcome that can fail a check has
// a `failure`, with the exit status and the message, and is complete all the same.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "base/status.h"

namespace espalier {

/// The error that `check` throws, if any.
std::optional<Failure> failure_of(const std::function<void()>& check);

/// Throws CheckFailure, with a line for each.
void fail_if_any(const std::vector<std::string>& failures);

/// In place of an outcome's document, when a command ends with none.
std::string json_of(const Failure& failure);

}  // namespace espalier
