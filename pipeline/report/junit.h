// Checks as JUnit XML, which CI servers show.
#pragma once

#include <vector>

#include "boards/runner/check.h"

namespace espalier {

std::string junit_xml(std::string_view suite, const std::vector<Check>& checks);

/// In its place, when the checks could not be made.
std::string junit_error_xml(std::string_view suite, std::string_view message);

}  // namespace espalier
