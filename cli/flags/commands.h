// Each command's name, flags and help.
#pragma once

#include "cli/flags/command_line.h"

namespace espalier {

void add_compress(CommandLine& line);
void add_run(CommandLine& line);
void add_inspect(CommandLine& line);
void add_export(CommandLine& line);
void add_infer(CommandLine& line);
void add_eval(CommandLine& line);
void add_sensitivity(CommandLine& line);
void add_tune(CommandLine& line);
void add_time(CommandLine& line);
void add_pack(CommandLine& line);
void add_selftest(CommandLine& line);
void add_devices(CommandLine& line);
void add_boards(CommandLine& line);
void add_convert(CommandLine& line);

}  // namespace espalier
