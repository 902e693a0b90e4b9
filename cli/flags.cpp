#include "cli/flags.h"

#include <CLI/CLI.hpp>

#include "base/error.h"
#include "base/names.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "runtime/timing.h"
#include "sparsity/settings.h"

namespace espalier {
namespace {

constexpr const char* footer =
    "Exit status: 0 done; 1 a check failed; 2 bad input; 3 no device or board; 130 interrupted.";

class Parser {
public:
    Parser() {
        app_.set_version_flag("--version", "espalier " ESPALIER_VERSION);
        app_.require_subcommand(1);
        app_.footer(footer);
        add_run();
        add_file_commands();
        add_sensitivity();
        add_tune();
        add_time();
        add_board_commands();
        add_convert();
        refuse_empty_values();
    }

    std::optional<Flags> parse(int argc, const char* const* argv) {
        try {
            app_.parse(argc, argv);
        } catch (const CLI::CallForVersion& version) {
            print_result(fmt::format("{}\n", version.what()));
            return std::nullopt;
        } catch (const CLI::Success&) {
            print_result(app_.help());
            return std::nullopt;
        } catch (const CLI::ParseError& error) {
            if (const auto chosen = app_.get_subcommands(); !chosen.empty()) {
                throw InputError("{}\n  see `espalier {} --help`", error.what(),
                                 chosen[0]->get_name());
            }
            if (argc < 2 || argv[1][0] == '-')
                throw InputError("a command comes first\n  see `espalier --help`");
            throw InputError("'{}' is not a command\n  the nearest is `{}`; see `espalier --help`",
                             argv[1], nearest_word(argv[1], names_));
        }
        check_numbers();
        return flags_;
    }

private:
    /// A script's variable that is not set must not switch a check off.
    void refuse_empty_values() {
        const auto is_given = [](const std::string& value) {
            return value.empty() ? "its value is empty" : "";
        };
        for (CLI::App* sub : app_.get_subcommands([](const CLI::App*) { return true; })) {
            for (CLI::Option* option : sub->get_options()) {
                if (option->get_expected_min() > 0) option->check(is_given);
            }
        }
    }

    void check_numbers() const {
        if (flags_.runs && (*flags_.runs < 1 || *flags_.runs > most_runs))
            throw InputError("--runs is {}, and must be from 1 to {}", *flags_.runs, most_runs);
        const auto check = [](const char* flag, std::optional<double> value, double most) {
            if (!value || (*value > 0 && *value <= most)) return;
            throw InputError("{} is {}, and must be a number above 0 and at most {:g}", flag,
                             *value, most);
        };
        if (flags_.samples < 1)
            throw InputError("--samples is {}, and must be 1 or more", flags_.samples);
        for (const double sparsity : flags_.sparsities)
            check("--sparsity", sparsity, deepest_budget_target);
        constexpr double most_minutes = 20;
        if (flags_.minutes && !(*flags_.minutes >= 0 && *flags_.minutes <= most_minutes))
            throw InputError("--minutes is {}, and must be from 0 to {}", *flags_.minutes,
                             most_minutes);
        constexpr double day_s = 86400;
        check("--budget-ms", flags_.budget_ms, 1e12);
        check("--tolerance", flags_.tolerance_percent, 1e4);
        check("--seconds", flags_.seconds, day_s);
        check("--timeout", flags_.timeout_s, day_s);
    }

    CLI::App& add(void (*command)(const Flags&), const std::string& name,
                  const std::string& description) {
        names_.push_back(name);
        CLI::App& sub = *app_.add_subcommand(name, description);
        sub.callback([this, command] { flags_.command = command; });
        sub.add_flag("--json", flags_.json, "Print the result as one JSON document");
        return sub;
    }

    void add_model(CLI::App& sub, bool required = true) {
        sub.add_option("MODEL", flags_.model,
                       "An ONNX file, a checkpoint, a pack or a Caffe .prototxt")
            ->required(required)
            ->type_name("");
        add_weights(sub);
        add_repeated(sub, "--outputs", flags_.cut, "NAME",
                     "Cut the model at this tensor or layer; repeat it for each output");
    }

    /// For the commands but `time`, whose --shape may come again for each size.
    void add_sized_model(CLI::App& sub) {
        add_model(sub);
        add_input_shapes(sub);
    }

    void add_input_shapes(CLI::App& sub) {
        add_repeated(sub, "--shape", flags_.input_shapes, "1x3x224x224",
                     "The shape of each input in turn, in place of the model's own");
    }

    void add_weights(CLI::App& sub) {
        sub.add_option("--weights", flags_.weights, "The weights of a Caffe network")
            ->type_name("X.caffemodel");
    }

    void add_device(CLI::App& sub) {
        sub.add_option("--device", flags_.device,
                       "An index, a type or part of a name; by default a GPU wins over a CPU")
            ->type_name("DEVICE");
    }

    /// A flag that takes one value each time, so that it never swallows the CONFIG or MODEL after
    /// it.
    static CLI::Option* add_repeated(CLI::App& sub, const std::string& name,
                                     std::vector<std::string>& values, const std::string& type,
                                     const std::string& description) {
        return sub.add_option(name, values, description)->type_name(type)->allow_extra_args(false);
    }

    void add_overrides(CLI::App& sub) {
        add_repeated(sub, "--set", flags_.overrides, "KEY=VALUE",
                     "Change a key of the config, as in stages.prune.sparsity.target=0.9");
    }

    void add_run() {
        CLI::App& run = add(run_command, "run", "Train, prune, export and time, as a config says");
        run.add_option("CONFIG", flags_.config, "A YAML file")->required()->type_name("");
        run.add_option("--out", flags_.out, "The run's folder; by default a new one under runs/")
            ->type_name("DIR");
        add_overrides(run);
        run.add_flag("--dry-run", flags_.dry_run,
                     "Check the config; forecast the pruning, the time and the memory");
        run.add_flag("--resume", flags_.resume, "Continue from the run's newest whole checkpoint");
        run.add_flag("--profile", flags_.profile,
                     "Also show where each stage's step spends its time")
            ->excludes("--dry-run");
        add_host(run);
        add_device(run);
    }

    void add_tune() {
        CLI::App& tune =
            add(tune_command, "tune", "Choose training's kernels for a device, by measurement");
        tune.add_option("CONFIG", flags_.config, "A YAML file, whose layers are timed")
            ->type_name("");
        add_overrides(tune);
        tune.add_option("--minutes", flags_.minutes,
                        "The most to spend on tuning CLBlast; by default 5 the first time, then 0")
            ->type_name("M");
        add_device(tune);
    }

    void add_file_commands() {
        CLI::App& inspect =
            add(inspect_command, "inspect",
                "List a model's layers, with their weights, zeros and multiply-adds");
        add_sized_model(inspect);
        add_board(inspect, "Say whether the model fits this board");
        inspect.add_flag("--all", flags_.all_layers,
                         "List a long model's layers that have no weights too");

        CLI::App& exporter = add(export_command, "export",
                                 "Write a model as checked ONNX, or its weights as a .caffemodel");
        exporter.footer(fmt::format(
            "int8 needs data: use `espalier run` with `export: {{quantize: int8}}`.\n\n{}",
            footer));
        add_sized_model(exporter);
        add_board(exporter, "Write just what this board reads");
        exporter.add_option("-o,--out", flags_.out, "The file to write: .onnx or .caffemodel")
            ->required()
            ->type_name("OUT.onnx");
        exporter.add_option("--encoding", flags_.encoding, "dense, sparse (the default) or packed")
            ->type_name("NAME");

        CLI::App& infer = add(infer_command, "infer", "Run a model on .npy files or images");
        add_sized_model(infer);
        infer
            .add_option("--input", flags_.inputs,
                        "One for each input, in the model's order: an image, or .npy (floats are "
                        "not scaled)")
            ->required()
            ->type_name("X.npy");
        infer
            .add_option("--output", flags_.outputs,
                        "One for each output: .npy, or .png for a picture")
            ->required()
            ->type_name("Y.npy");
        infer
            .add_option("--engine", flags_.engine,
                        "opencl (the default), or reference, which is slow and needs no device")
            ->type_name("NAME");
        infer.add_flag("--keep-size", flags_.keep_size, "Do not resize images to the model's size");
        add_device(infer);

        CLI::App& eval = add(eval_command, "eval", "Score a model on a config's test data");
        add_sized_model(eval);
        add_data_config(eval);
        add_device(eval);
    }

    void add_data_config(CLI::App& sub) {
        sub.add_option("--config", flags_.config, "A YAML file with a `data` section")
            ->required()
            ->type_name("CONFIG");
        add_overrides(sub);
    }

    void add_sensitivity() {
        CLI::App& sub = add(sensitivity_command, "sensitivity",
                            "Show what pruning each layer costs in score and gains in time");
        add_sized_model(sub);
        add_data_config(sub);
        sub.add_option("--pattern", flags_.pattern,
                       "By default that of the config's first stage that prunes")
            ->type_name("NAME");
        sub.add_option("--sparsity", flags_.sparsities, "The sparsities to try")
            ->type_name("0.5,0.9")
            ->delimiter(',')
            ->allow_extra_args(false);
        sub.add_option("--samples", flags_.samples, "Score on at most this many; by default 2000")
            ->type_name("N");
        add_board(sub, "By default the config's, or else this machine");
        add_host(sub);
        add_device(sub);
    }

    void add_board(CLI::App& sub, const std::string& purpose) {
        sub.add_option("--board", flags_.board,
                       purpose + ": see `espalier boards`, or give a YAML file")
            ->type_name("BOARD");
    }

    void add_host(CLI::App& sub) {
        sub.add_option("--host", flags_.host,
                       "Where the board is: as ssh takes it, or this-machine")
            ->type_name("NAME");
    }

    /// For the commands that run something on a board.
    void add_board_access(CLI::App& sub) {
        add_board(sub, "By default host, this machine");
        add_host(sub);
        add_device(sub);
        sub.add_option("--timeout", flags_.timeout_s,
                       "Give up on a board's command after this long; usually 300")
            ->type_name("SECONDS");
        CLI::Option* runner = sub.add_option("--runner", flags_.runner,
                                             "An espalier-runner that is built for the board")
                                  ->type_name("FILE");
        sub.add_option("--toolchain", flags_.toolchain,
                       "Build the runner with this SDK's CMake toolchain file")
            ->type_name("FILE")
            ->excludes(runner);
    }

    void add_junit(CLI::App& sub) {
        sub.add_option("--junit", flags_.junit, "Write the checks as JUnit XML")
            ->type_name("FILE.xml");
    }

    void add_test_shapes(CLI::App& sub) {
        add_repeated(
            sub, "--shape", flags_.shapes, "1x3x224x224",
            "A shape to check and time, for each input in turn; by default the model's own");
    }

    void add_time() {
        CLI::App& time =
            add(time_command, "time", "Check a model's outputs on a board, and time it");
        add_model(time, false);
        add_board_access(time);
        add_test_shapes(time);
        time.add_option("--runs", flags_.runs,
                        "Timed runs; by default as many as fit in a second, from 20 to 1000")
            ->type_name("N");
        time.add_option("--seconds", flags_.seconds,
                        "Time each shape for this long, to see the board warm up")
            ->type_name("S")
            ->excludes("--runs");
        time.add_flag("--tune", flags_.tune,
                      "Measure each pruned layer's kernels, and remember the fastest");
        time.add_option("--command", flags_.timing_command,
                        "For a vendor's runtime: prints the milliseconds of $ESPALIER_MODEL")
            ->type_name("SHELL");
        time.add_option("--from", flags_.from,
                        "Judge what espalier-runner printed, and run nothing")
            ->type_name("FILE")
            ->excludes("--host", "--runs", "--seconds", "--tune", "--command", "--runner",
                       "--toolchain", "--timeout");
        time.add_option("--budget-ms", flags_.budget_ms, "Fail if the 95th percentile is over this")
            ->type_name("MS");
        time.add_option("--max-memory", flags_.max_memory, "Fail if the device's buffers take more")
            ->type_name("64MB");
        time.add_option("--max-file-size", flags_.max_file_size, "Fail if MODEL is larger")
            ->type_name("2MB");
        time.add_option("--baseline", flags_.baseline,
                        "Fail if it is slower than this earlier --json")
            ->type_name("FILE");
        time.add_option("--tolerance", flags_.tolerance_percent,
                        "The least slowing that counts; by default 10")
            ->type_name("PERCENT")
            ->needs("--baseline");
        add_junit(time);
        time.add_option("--trace", flags_.trace, "Write one run's layers for Perfetto")
            ->type_name("FILE.json");
    }

    void add_board_commands() {
        CLI::App& pack =
            add(pack_command, "pack", "Write a model and its test for the runner and the C API");
        add_model(pack);
        pack.add_option("-o,--out", flags_.out, "The file to write")
            ->required()
            ->type_name("OUT.pack");
        add_test_shapes(pack);

        CLI::App& selftest = add(selftest_command, "selftest",
                                 "Check every kernel against the reference, on a board");
        add_board_access(selftest);
        add_junit(selftest);

        add_board_access(add(devices_command, "devices", "List a board's OpenCL devices"));
        add(boards_command, "boards", "List the boards' profiles")
            .add_option("BOARD", flags_.board, "Print this one")
            ->type_name("");
    }

    void add_convert() {
        CLI::App& convert = add(convert_command, "convert",
                                "Turn a Caffe solver file and its network into a config");
        convert.add_option("SOLVER", flags_.solver, "A solver's .prototxt")
            ->required()
            ->type_name("");
        convert.add_option("-o,--out", flags_.out, "The config to write")
            ->required()
            ->type_name("CONFIG");
        convert.add_option("--net", flags_.net, "In place of the network that the solver names")
            ->type_name("NET.prototxt");
        add_weights(convert);
        add_input_shapes(convert);
        convert.add_flag("--force", flags_.force,
                         "Replace a different CONFIG that is already there");
    }

    CLI::App app_{"Trains a convolutional network, prunes it, exports sparse ONNX and times it.",
                  "espalier"};
    Flags flags_;
    std::vector<std::string> names_;
};

}  // namespace

std::optional<Flags> parse_flags(int argc, const char* const* argv) {
    return Parser().parse(argc, argv);
}

}  // namespace espalier
