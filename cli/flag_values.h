// What several commands make of their flags.
#pragma once

#include "boards/transport/board.h"
#include "cli/flags.h"
#include "pipeline/model/model_file.h"

namespace espalier {

/// Says which one it chose.
std::unique_ptr<Device> open_device(std::string_view selector);

std::vector<Shape> parse_shapes(const std::vector<std::string>& texts);

ModelFile model_file(const Flags& flags);

/// Prints its warnings.
LoadedModel load_and_warn(const ModelFile& file, const std::vector<Shape>& to_run_on = {});
LoadedModel with_warnings_printed(const ModelFile& file, LoadedModel model);

/// For the commands whose result depends on the weights' values.
void refuse_fillers(const ModelFile& file);

void refuse_to_overwrite(const std::string& output, const std::filesystem::path& input);

/// For a model that has loaded.
void refuse_to_overwrite_model(const std::string& output, const Flags& flags);

/// That of --board, with what the other flags change in it. Without --board it is `host`; or
/// `linux`, if the flags speak of another machine.
Profile profile_of(const Flags& flags);

/// Throws CheckFailure.
void fail_if_any(const std::vector<std::string>& failures);

void warn_of(const std::vector<std::string>& warnings);

}  // namespace espalier
