// All that a finished run has to say, for the terminal, report.json and report.html.
#pragma once

#include "boards/verdict/verdict.h"
#include "export/export.h"
#include "pipeline/report/search_report.h"
#include "trainer/loop/state.h"
#include "trainer/score/differences.h"
#include "trainer/score/fidelity.h"
#include "trainer/step/step_profile.h"

namespace espalier {

struct StageReport {
    std::string name;
    std::int64_t iterations = 0;
    StageResult result;
    std::string description;
    /// Empty unless one was asked for.
    StepProfile profile;
    /// Its iterations are then layers.
    bool refits = false;
};

/// What the pruned model is set beside: the same model in floats or, if it has lost filters, the
/// one that it was cut from.
struct DenseBaseline {
    /// Just before the first stage that prunes, or else before int8, or else as loaded. Unset if
    /// nothing had been trained by then.
    Scores scores;
    std::optional<double> sparsity;
    /// With every layer on its dense kernel, on each board that has OpenCL.
    std::vector<BoardResult> boards;
};

/// The user's own file.
struct SourceReport {
    std::filesystem::path path;
    /// With its external data; for a .prototxt, of its .caffemodel.
    std::uint64_t bytes = 0;
};

/// A layer with weights, as exported and in the dense baseline.
struct LayerReport {
    std::string name;
    Shape shape, dense_shape;
    std::int64_t zeros = 0;
    std::uint64_t bytes = 0, dense_bytes = 0;
    /// Whether it had zeros to speak of before any rounding to int8.
    bool masked = false;
};

struct BudgetReport {
    Budget asked;
    std::string board;
    std::vector<LayerTarget> targets;
};

struct RunReport {
    std::filesystem::path folder;
    /// The processes that shared the work.
    int ranks = 1;
    std::vector<StageReport> stages;
    std::vector<EpochRecord> tests;
    std::vector<LossPoint> losses;
    std::vector<StepRecord> steps;

    std::filesystem::path model;
    ExportResult exported;
    std::string export_description;
    std::vector<LayerReport> layers;
    /// Of the exported file, read back.
    Scores scores;
    /// How many they are measured on.
    std::int64_t samples = 0;
    /// Behind those of the scores that need no targets.
    std::optional<Fidelity> fidelity;
    std::optional<Detector> detector;
    /// The test pictures on which the export differs most, the worst first, and what the model or
    /// else the data calls the classes.
    std::vector<PictureDifference> differences;
    std::map<std::int64_t, std::string> class_names;
    std::optional<SourceReport> source;
    /// Of a trained model as it was loaded, if the data has targets or a command scores it, and the
    /// run changes it.
    Scores source_scores;
    /// Of the model in floats; set if it was rounded, to what `rounding` names.
    std::optional<Scores> float_scores;
    std::string rounding;
    /// The one that the run is judged by; null if nothing was scored.
    const Metric* metric = nullptr;
    /// As the last stage measures it, and over all weights.
    double sparsity = 0;
    double model_sparsity = 0;
    /// Whether the first of those counts filters.
    bool counts_filters = false;
    /// Some stages count filters, and others zeros.
    bool counts_both = false;

    std::vector<BoardResult> boards;
    /// Unset if the model is dense, whole and float.
    std::optional<DenseBaseline> dense;
    std::optional<BudgetReport> budget;
    std::optional<Check> speedup;
    std::optional<Check> accuracy_floor;
    /// Set if `compress` chose the run's config.
    std::optional<SearchReport> search;
    /// The checks that failed. The model is saved all the same.
    std::vector<std::string> failures;
    /// All that the run warned of, from its start.
    std::vector<std::string> warnings;

    /// The dense timing on the same board, if there is one.
    const BoardResult* dense_on(const BoardResult& board) const;
};

/// A figure's name, its dense and pruned values and a remark, under a heading. With no dense
/// baseline there are only names and values.
std::vector<TableRow> summary_rows(const RunReport& report);

}  // namespace espalier
