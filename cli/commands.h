// What each command does with its flags. It prints the result; if a check failed, it then throws
// CheckFailure.
#pragma once

#include "cli/flags.h"

namespace espalier {

// In config_commands.cpp.
void run_command(const Flags& flags);
void tune_command(const Flags& flags);
void eval_command(const Flags& flags);
void sensitivity_command(const Flags& flags);
void convert_command(const Flags& flags);

// In model_commands.cpp.
void inspect_command(const Flags& flags);
void export_command(const Flags& flags);
void infer_command(const Flags& flags);

// In board_commands.cpp.
void time_command(const Flags& flags);
void pack_command(const Flags& flags);
void selftest_command(const Flags& flags);
void devices_command(const Flags& flags);
void boards_command(const Flags& flags);

}  // namespace espalier
