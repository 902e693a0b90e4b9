// The flags of the commands on models.

#include "cli/flags/commands.h"
#include "cli/flags/shared.h"

namespace espalier {

void add_inspect(CommandLine& line) {
    const auto all_layers = std::make_shared<bool>();
    const auto [flags, request] = line.add(
        "inspect", "List a model's layers, with their weights, zeros and multiply-adds",
        inspect_command,
        [all_layers](const InspectOutcome& outcome) { return text_of(outcome, *all_layers); });
    add_sized_model(flags, request.model);
    add_board(flags, request.board, "Say whether the model fits this board");
    flags.add_flag("--all", *all_layers, "List a long model's layers that have no weights too");
}

void add_export(CommandLine& line) {
    const auto [flags, request] = line.add(
        "export", "Write a model as checked ONNX, or its weights as a .caffemodel", export_command);
    flags.footer(
        fmt::format("int8 needs data: use `espalier run` with `export: {{quantize: int8}}`.\n\n{}",
                    CommandLine::footer));
    add_sized_model(flags, request.model);
    add_board(flags, request.board, "Write just what this board reads");
    flags.add_option("-o,--out", request.out, "The file to write: .onnx or .caffemodel")
        ->required()
        ->type_name("OUT.onnx");
    flags
        .add_option("--encoding", request.encoding,
                    "dense, sparse or packed; by default sparse, or what the board reads")
        ->type_name("NAME");
}

void add_infer(CommandLine& line) {
    const auto [flags, request] =
        line.add("infer", "Run a model on .npy files or images", infer_command);
    add_sized_model(flags, request.model);
    flags
        .add_option(
            "--input", request.inputs,
            "One for each input, in the model's order: an image, or .npy (floats are not scaled)")
        ->required()
        ->type_name("X.npy");
    flags
        .add_option("--output", request.outputs, "One for each output: .npy, or .png for a picture")
        ->required()
        ->type_name("Y.npy");
    flags.add_flag("--keep-size", request.keep_size, "Do not resize images to the model's size");
    add_half(flags, request.model);
    add_engine(flags, request.engine);
}

void add_pack(CommandLine& line) {
    const auto [flags, request] =
        line.add("pack", "Write a model and its test for the runner and the C API", pack_command);
    add_model(flags, request.model);
    flags.add_option("-o,--out", request.out, "The file to write")
        ->required()
        ->type_name("OUT.pack");
    add_test_shapes(flags, request.shapes);
    add_half(flags, request.model);
}

}  // namespace espalier
