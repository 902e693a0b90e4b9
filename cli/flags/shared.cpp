#include "cli/flags/shared.h"

namespace espalier {
namespace {

/// A flag that takes one value each time, so that it never swallows the CONFIG or MODEL after it.
void add_repeated(CLI::App& flags, const std::string& name, std::vector<std::string>& values,
                  const std::string& type, const std::string& description) {
    flags.add_option(name, values, description)->type_name(type)->allow_extra_args(false);
}

}  // namespace

void add_model(CLI::App& flags, ModelRequest& model, bool required) {
    flags
        .add_option("MODEL", model.path, "An ONNX file, a checkpoint, a pack or a Caffe .prototxt")
        ->required(required)
        ->type_name("");
    add_weights(flags, model.weights);
    add_repeated(flags, "--outputs", model.outputs, "NAME",
                 "Cut the model at this tensor or layer; repeat it for each output");
}

void add_sized_model(CLI::App& flags, ModelRequest& model) {
    add_model(flags, model);
    add_input_shapes(flags, model.input_shapes);
}

void add_half(CLI::App& flags, ModelRequest& model) {
    flags.add_flag("--half", model.half,
                   "Use floats of 16 bits on a GPU, or score them as it would: less exact");
}

void add_weights(CLI::App& flags, std::optional<std::string>& weights) {
    flags.add_option("--weights", weights, "The weights of a Caffe network")
        ->type_name("X.caffemodel");
}

void add_input_shapes(CLI::App& flags, std::vector<std::string>& shapes) {
    add_repeated(flags, "--shape", shapes, "1x3x224x224",
                 "The shape of each input in turn, in place of the model's own");
}

void add_test_shapes(CLI::App& flags, std::vector<std::string>& shapes) {
    add_repeated(flags, "--shape", shapes, "1x3x224x224",
                 "A shape at which to test it, for each input in turn; by default the model's own");
}

void add_overrides(CLI::App& flags, ConfigRequest& config) {
    add_repeated(flags, "--set", config.overrides, "KEY=VALUE",
                 "Change a key of the config, as in stages.prune.sparsity.target=0.9");
}

void add_device(CLI::App& flags, std::string& device) {
    flags
        .add_option("--device", device,
                    "An index, a type or part of a name; by default a GPU wins over a CPU")
        ->type_name("DEVICE");
}

void add_engine(CLI::App& flags, EngineRequest& engine, bool takes_reference) {
    flags
        .add_option("--engine", engine.name,
                    takes_reference
                        ? "native (the default on a CPU), opencl, or reference, which is slow"
                        : "native (the default on a CPU) or opencl")
        ->type_name("NAME");
    add_device(flags, engine.device);
    flags
        .add_option("--threads", engine.threads, "For the native engine; by default its big cores")
        ->type_name("N");
}

void add_board(CLI::App& flags, std::optional<std::string>& board, const std::string& purpose) {
    flags.add_option("--board", board, purpose + ": see `espalier boards`, or give a YAML file")
        ->type_name("BOARD");
}

void add_host(CLI::App& flags, std::string& host) {
    flags.add_option("--host", host, "Where the board is: as ssh or adb takes it, or this-machine")
        ->type_name("NAME");
}

}  // namespace espalier
