// What the commands' requests share. A request holds what a user would write ("1x3x224x224",
// "64MB", "block4"), so that every caller gets the same checks and messages. Each field is the flag
// of that name in docs/reference/commands.md.
#pragma once

#include <initializer_list>

#include "boards/profile.h"
#include "pipeline/command_observer.h"
#include "pipeline/model/model_file.h"

namespace espalier {

/// See `ModelFile`.
struct ModelRequest {
    std::string path;
    std::optional<std::string> weights;
    std::vector<std::string> outputs;
    std::vector<std::string> input_shapes;
    bool half = false;
};

/// What is to run a model. Each part may be left out.
struct EngineRequest {
    std::optional<std::string> name;
    std::string device;
    std::optional<std::int64_t> threads;
};

/// Throws InputError for a name or a number that there cannot be.
EngineChoice choice_of(const EngineRequest& request);

/// A board, and how to reach it. What is left out is as its profile says.
struct BoardRequest {
    /// A shipped profile's name, or a YAML file.
    std::optional<std::string> name;
    std::string host;
    EngineRequest engine;
    std::optional<double> timeout_s;
    std::optional<std::string> runner;
    std::optional<std::string> toolchain;
};

struct ConfigRequest {
    std::string path;
    /// The KEY=VALUE of each --set.
    std::vector<std::string> overrides;
};

// The rest is for the commands themselves. Each function may throw InputError.

/// That it is above 0 and at most `most`, if it is given.
void check_positive(std::string_view flag, std::optional<double> value, double most);

/// The same, for a time in seconds of up to a day.
void check_seconds(std::string_view flag, std::optional<double> value);

struct Given {
    std::string_view flag;
    bool given;
};

void check_excludes(Given one, std::initializer_list<Given> others);

void check_board_request(const BoardRequest& request);

std::vector<Shape> parse_shapes(const std::vector<std::string>& texts);

ModelFile model_file(const ModelRequest& request);

/// For the commands that run a model as it is, and so in halves if it or the request asks.
ModelFile file_to_run(const ModelRequest& request);

/// For the commands whose result depends on the weights' values.
void refuse_fillers(const ModelFile& file);

void warn_of(const std::vector<std::string>& warnings, Observer& observer);

/// Passes on what the user should know of `model`, which has been loaded from `file`.
LoadedModel announced(LoadedModel model, const ModelFile& file, Observer& observer);

/// With no name it is `host`; or `linux`, if it has a host or is known to be `elsewhere`.
Profile profile_of(const BoardRequest& request, bool elsewhere = false);

/// For the commands that need Espalier's own runtime.
void refuse_vendor(const Profile& profile);

/// A board that runs that runtime, and can be reached.
Target own_runtime_target(const BoardRequest& request);

}  // namespace espalier
