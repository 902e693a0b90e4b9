// What each command does with its flags.
#pragma once

#include "cli/flags.h"

namespace espalier {

/// Prints the result. If a check failed, it then throws CheckFailure.
void run_command(const Flags& flags);

}  // namespace espalier
