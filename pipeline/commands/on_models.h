// The commands that work on a model's file: inspect, export, infer and pack.
#pragma once

#include "boards/verdict/fit.h"
#include "export/export.h"
#include "graph/summary.h"
#include "pipeline/commands/outcome.h"
#include "pipeline/commands/request.h"
#include "pipeline/deploy/caffe_export.h"

namespace espalier {

struct InspectRequest {
    ModelRequest model;
    std::optional<std::string> board;
};

struct InspectOutcome {
    std::vector<Input> inputs;
    /// The input shapes that `layers` was counted at: the model's own, with any free size filled
    /// in.
    std::vector<Shape> counted_at;
    /// With their shapes at `counted_at`.
    std::vector<Input> outputs;
    std::vector<LayerSummary> layers;
    /// Sums over the layers.
    LayerSummary total;
    double sparsity = 0;
    std::uint64_t bytes = 0;
    std::optional<Fit> fit;
    std::optional<Failure> failure;
};

/// Describes a model's layers. It fails if the model does not fit the board.
InspectOutcome inspect_command(const InspectRequest& request, CommandObserver& observer);
std::string json_of(const InspectOutcome& outcome);

struct ExportRequest {
    ModelRequest model;
    /// ONNX, unless it ends in .caffemodel.
    std::string out;
    std::optional<std::string> board;
    std::optional<std::string> encoding;
};

struct ExportOutcome {
    std::filesystem::path path;
    ExportResult written;
    /// For ONNX: the size of the model as it was given.
    std::uint64_t source_bytes = 0;
    /// Its activations are on other grids, so its `error` is not from the model as it was given.
    bool rounded_again = false;
    /// Set for a .caffemodel, whose outputs are not compared.
    std::optional<CaffeExport> caffe;
    std::optional<Failure> failure;
};

/// It fails, with the file written, if that is over the board's limit.
ExportOutcome export_command(const ExportRequest& request, CommandObserver& observer);
std::string json_of(const ExportOutcome& outcome);

struct InferRequest {
    ModelRequest model;
    /// A file for each of the model's inputs, and for each of its outputs.
    std::vector<std::string> inputs;
    std::vector<std::string> outputs;
    EngineRequest engine;
    bool keep_size = false;
};

struct InferOutcome {
    struct Output {
        std::string name;
        std::string path;
        Shape shape;
    };

    std::vector<Output> outputs;
};

/// Runs a model once, from files to files.
InferOutcome infer_command(const InferRequest& request, CommandObserver& observer);
std::string json_of(const InferOutcome& outcome);

struct PackRequest {
    ModelRequest model;
    std::string out;
    /// To test at: one for each input in turn, and then again for each further size.
    std::vector<std::string> shapes;
};

struct PackOutcome {
    std::filesystem::path path;
    std::uint64_t bytes = 0;
    /// Of each test's first input.
    std::vector<Shape> shapes;
    /// How many, by device.
    std::map<std::string, int> tuned_kernels;
};

/// Writes a model and its tests for the runner and the C API.
PackOutcome pack_command(const PackRequest& request, CommandObserver& observer);
std::string json_of(const PackOutcome& outcome);

}  // namespace espalier
