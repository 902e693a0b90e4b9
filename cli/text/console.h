// The two output streams: results on stdout, and everything else on stderr.
#pragma once

#include <string>
#include <string_view>

namespace espalier {

/// Throws StorageError if stdout cannot take it.
void print_result(std::string_view text);

/// Whether anything has gone to stdout.
bool result_printed();

/// A line on stderr, in place of the status line if one is showing.
void print_message(std::string_view text);

bool on_terminal();

/// A line on a terminal's stderr that the next output overwrites. It is cut to the terminal's
/// width.
void show_status(std::string_view text);

/// The width of the terminal on stderr.
std::size_t terminal_columns();

}  // namespace espalier
