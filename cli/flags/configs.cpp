// The flags of the commands on configs.

#include "cli/flags/commands.h"
#include "cli/flags/shared.h"

namespace espalier {
namespace {

void add_data_hints(CLI::App& flags, DataHints& data, bool required) {
    flags
        .add_option("--data", data.path,
                    "Samples like those that the model will see, with labels or without")
        ->required(required)
        ->type_name("FOLDER");
    flags
        .add_option(
            "--mean", data.mean,
            "For (pixel / 255 - mean) / std, or (float - mean) / std; by default as recorded")
        ->type_name("M,M,M")
        ->delimiter(',')
        ->allow_extra_args(false);
    flags.add_option("--std", data.std, "See --mean")
        ->type_name("S,S,S")
        ->delimiter(',')
        ->allow_extra_args(false);
}

void add_data_config(CLI::App& flags, ConfigRequest& config, bool required = true) {
    flags.add_option("--config", config.path, "A YAML file with a `data` section")
        ->required(required)
        ->type_name("CONFIG");
    add_overrides(flags, config);
}

}  // namespace

void add_compress(CommandLine& line) {
    const auto [flags, request] = line.add(
        "compress", "Find the fastest form of a model that is still accurate", compress_command);
    add_sized_model(flags, request.model);
    add_data_hints(flags, request.data, true);
    flags
        .add_option("--max-drop", request.max_drop,
                    "The most of the task's score to lose; by default 1, if no speed is asked for")
        ->type_name("POINTS");
    flags
        .add_option("--speedup", request.speedup,
                    "A speed to reach, as a multiple of the model's own")
        ->type_name("X");
    flags.add_option("--budget-ms", request.budget_ms, "A time for 95% of the runs to be within")
        ->type_name("MS");
    flags.add_option("--minutes", request.minutes, "How long to take at most; by default 20")
        ->type_name("M");
    add_board(flags, request.board, "By default this machine");
    add_host(flags, request.host);
    flags
        .add_option("--score", request.score,
                    "Your own metric: it gets $ESPALIER_MODEL, and prints one number")
        ->type_name("COMMAND");
    flags.add_option("--out", request.out, "The run's folder; by default a new one under runs/")
        ->type_name("DIR");
    flags.add_flag("--resume", request.resume,
                   "Continue a search that was stopped, or give it more minutes");
    flags
        .add_option("--set", request.overrides,
                    "Change a key of the config that it works out, as in data.crop=224")
        ->type_name("KEY=VALUE")
        ->allow_extra_args(false);
    add_device(flags, request.device);
}

void add_run(CommandLine& line) {
    const auto [flags, request] =
        line.add("run", "Train, prune, export and time, as a config says", run_command);
    flags.add_option("CONFIG", request.config.path, "A YAML file")->required()->type_name("");
    flags.add_option("--out", request.out, "The run's folder; by default a new one under runs/")
        ->type_name("DIR");
    add_overrides(flags, request.config);
    flags.add_flag("--dry-run", request.dry_run,
                   "Check the config; forecast the pruning, the time and the memory");
    flags.add_flag("--resume", request.resume, "Continue from the run's newest whole checkpoint");
    flags
        .add_flag("--profile", request.profile, "Also show where each stage's step spends its time")
        ->excludes("--dry-run");
    add_host(flags, request.host);
    add_device(flags, request.device);
}

void add_tune(CommandLine& line) {
    const auto [flags, request] =
        line.add("tune", "Choose training's kernels for a device, by measurement", tune_command);
    flags.add_option("CONFIG", request.config.path, "A YAML file, whose layers are timed")
        ->type_name("");
    add_overrides(flags, request.config);
    flags
        .add_option("--minutes", request.minutes,
                    "The most to spend on tuning CLBlast; by default 5 the first time, then 0")
        ->type_name("M");
    add_device(flags, request.device);
}

void add_eval(CommandLine& line) {
    const auto [flags, request] = line.add("eval", "Score a model on test data", eval_command);
    add_sized_model(flags, request.model);
    add_data_config(flags, request.config, false);
    add_data_hints(flags, request.data, false);
    add_half(flags, request.model);
    add_engine(flags, request.engine, false);
}

void add_sensitivity(CommandLine& line) {
    const auto [flags, request] =
        line.add("sensitivity", "Show what pruning each layer costs in score and gains in time",
                 sensitivity_command);
    add_sized_model(flags, request.model);
    add_data_config(flags, request.config);
    flags
        .add_option("--pattern", request.pattern,
                    "By default that of the config's first stage that prunes")
        ->type_name("NAME");
    flags.add_option("--sparsity", request.sparsities, "The sparsities to try")
        ->type_name("0.5,0.9")
        ->delimiter(',')
        ->allow_extra_args(false);
    flags.add_option("--samples", request.samples, "Score on at most this many; by default 2000")
        ->type_name("N");
    add_board(flags, request.board, "By default the config's, or else this machine");
    add_host(flags, request.host);
    add_device(flags, request.device);
}

void add_convert(CommandLine& line) {
    const auto [flags, request] = line.add(
        "convert", "Turn a Caffe solver file and its network into a config", convert_command);
    flags.add_option("SOLVER", request.solver, "A solver's .prototxt")->required()->type_name("");
    flags.add_option("-o,--out", request.out, "The config to write")
        ->required()
        ->type_name("CONFIG");
    flags.add_option("--net", request.net, "In place of the network that the solver names")
        ->type_name("NET.prototxt");
    add_weights(flags, request.weights);
    add_input_shapes(flags, request.input_shapes);
    flags.add_flag("--force", request.force, "Replace a different CONFIG that is already there");
}

}  // namespace espalier
