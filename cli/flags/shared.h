// The flags that commands of several kinds take.
#pragma once

#include <CLI/CLI.hpp>

#include "pipeline/commands/request.h"

namespace espalier {

void add_model(CLI::App& flags, ModelRequest& model, bool required = true);
/// With a --shape that replaces its own.
void add_sized_model(CLI::App& flags, ModelRequest& model);
void add_half(CLI::App& flags, ModelRequest& model);
void add_weights(CLI::App& flags, std::optional<std::string>& weights);
void add_input_shapes(CLI::App& flags, std::vector<std::string>& shapes);
/// A --shape that may come again for each size.
void add_test_shapes(CLI::App& flags, std::vector<std::string>& shapes);
void add_overrides(CLI::App& flags, ConfigRequest& config);
void add_device(CLI::App& flags, std::string& device);
/// With --device and --threads.
void add_engine(CLI::App& flags, EngineRequest& engine, bool takes_reference = true);
void add_board(CLI::App& flags, std::optional<std::string>& board, const std::string& purpose);
void add_host(CLI::App& flags, std::string& host);

}  // namespace espalier
