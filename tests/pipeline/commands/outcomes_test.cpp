// What each command returns, and says on the way.
#include <nlohmann/json.hpp>

#include "pipeline/config/config.h"
#include "tests/pipeline/commands/job.h"

namespace espalier {
namespace {

using ::testing::Contains;
using ::testing::StartsWith;

TEST_F(Commands, InspectCountsTheWeights) {
    const InspectOutcome outcome = inspect_command({model}, heard);
    EXPECT_EQ(outcome.total.weights, 12);
    EXPECT_EQ(outcome.total.zeros, 8);
    EXPECT_EQ(outcome.bytes, std::filesystem::file_size(model.path));
    EXPECT_FALSE(outcome.failure);
    EXPECT_EQ(nlohmann::json::parse(json_of(outcome)).at("macs"), 12);
}

TEST_F(Commands, AnExportAndAPackInferWhatArithmeticGives) {
    const ExportOutcome exported = export_command({model, in("out.onnx")}, heard);
    EXPECT_EQ(exported.written.bytes, std::filesystem::file_size(in("out.onnx")));
    const PackOutcome packed = pack_command({model, in("out.pack"), {"1x4", "3x4"}}, heard);
    EXPECT_EQ(packed.bytes, std::filesystem::file_size(in("out.pack")));
    EXPECT_THAT(packed.shapes, ElementsAre(Shape{1, 4}, Shape{3, 4}));
    for (const char* file : {"out.onnx", "out.pack"}) {
        for (const char* engine : {"opencl", "reference"}) {
            std::filesystem::remove(in("y.npy"));
            const InferOutcome outcome =
                infer_command({{in(file)}, {in("x.npy")}, {in("y.npy")}, {engine}}, heard);
            EXPECT_EQ(outcome.outputs.at(0).shape, (Shape{1, 3}));
            EXPECT_THAT(read_npy(in("y.npy")).values, ElementsAre(9, 6, 6));
        }
    }
}

TEST_F(Commands, EvalCountsTheRightAnswersAndNamesItsDevice) {
    const EvalOutcome outcome = eval_command({model, config}, heard);
    EXPECT_EQ(outcome.samples, samples);
    EXPECT_EQ(accuracy_metric.of(outcome.scores), 0.8);
    const DevicesOutcome listed = devices_command({}, heard);
    EXPECT_THAT(heard.notes,
                ElementsAre(HasSubstr(
                    std::ranges::find(listed.devices, listed.chosen, &DeviceInfo::index)->name)));
}

TEST_F(Commands, SensitivityFindsWhatTheLayerCanLose) {
    // Pruned to three weights, this never gives class 2: 40 right answers are lost, and the 10 of
    // those samples that are labelled 0 become right.
    write_model({4, 0, 0, 0, 0, 3, 0, 0, 0, 0, 1, 2});
    const Sensitivity outcome = sensitivity_command({model, config, {}, {0.5, 0.75}}, heard);
    const std::vector<Sensitivity::Level>& levels = outcome.layers.at(0).levels;
    EXPECT_EQ(outcome.loss_at(levels.at(0)), 0);
    EXPECT_NEAR(outcome.loss_at(levels.at(1)), 30.0 / samples, 1e-12);
    EXPECT_THAT(heard.notes, Contains("scoring layer (1 of 1)"));
}

TEST_F(Commands, ARunReportsEachIterationAndReturnsWhatItWrote) {
    config.overrides = {"accuracy_floor=0.79"};
    const RunOutcome outcome = run_command({config, in("out")}, heard);
    EXPECT_THAT(heard.iterations, ElementsAre(1, 2, 3, 4));
    const RunReport& report = std::get<RunReport>(outcome.report);
    EXPECT_EQ(report.layers.at(0).zeros, 9);
    EXPECT_EQ(accuracy_metric.of(report.scores), 0.8);
    EXPECT_THAT(heard.warnings, Contains(StartsWith("with 150 test samples")));
    EXPECT_EQ(heard.warnings, report.warnings);
    EXPECT_FALSE(outcome.failure);
    EXPECT_EQ(json_of(outcome), read_file(in("out/report.json")));
}

TEST_F(Commands, ADryRunWritesNothing) {
    const auto before = files();
    const RunOutcome outcome =
        run_command({.config = config, .out = in("out"), .dry_run = true}, heard);
    EXPECT_EQ(std::get<DryRun>(outcome.report).forecasts.at(0)->sparsity, 0.75);
    EXPECT_EQ(files(), before);
}

TEST_F(Commands, AFailedCheckComesWithTheWholeOutcome) {
    config.overrides = {"accuracy_floor=0.9"};
    const RunOutcome run = run_command({config, in("out")}, heard);
    EXPECT_EQ(run.failure.value().status, Status::check_failed);
    EXPECT_THAT(run.failure->message, HasSubstr("accuracy is 80.00%"));
    EXPECT_TRUE(std::filesystem::exists(std::get<RunReport>(run.report).model));

    TimeRequest request{.model = model, .runs = 3, .junit = in("checks.xml")};
    EXPECT_FALSE(time_command(request, heard).failure);
    request.max_file_size = "10";
    const TimeOutcome timed = time_command(request, heard);
    EXPECT_EQ(timed.failure.value().status, Status::check_failed);
    EXPECT_EQ(timed.board.measured.shapes.at(0).timing.latency.runs, 3);
    EXPECT_THAT(read_file(in("checks.xml")), HasSubstr("failures=\"1\""));
}

TEST_F(Commands, ATimingOutlivesATraceThatCannotBeWritten) {
    const TimeOutcome outcome =
        time_command({.model = model, .runs = 3, .trace = in("x.npy/trace.json")}, heard);
    EXPECT_EQ(outcome.failure.value().status, Status::bad_input);
    EXPECT_EQ(outcome.board.passed(), true);
}

TEST_F(Commands, ConvertWritesAConfigThatLoads) {
    const StageSettings stage =
        load_config(convert_command(solver_to_convert(), heard).path).stages.at(0);
    EXPECT_EQ(stage.optimizer.lr, 0.25);
    EXPECT_EQ(stage.iterations, 7);
}

TEST_F(Commands, BoardsGivesAProfileAsItWasWritten) {
    const std::string yaml = "name: mine  # A remark.\nvector_width: 4\n";
    const BoardsOutcome outcome = boards_command({folder.write("mine.yaml", yaml)}, heard);
    EXPECT_EQ(outcome.yaml, yaml);
    EXPECT_EQ(outcome.profiles.at(0).vector_width, 4);
}

TEST_F(Commands, ARequestIsCheckedAsFlagsAre) {
    const auto before = files();
    const auto refusal = [&](auto command, const auto& request) {
        return error_of([&] { command(request, heard); });
    };
    const auto of_time = [&](const TimeRequest& request) { return refusal(time_command, request); };
    EXPECT_THAT(of_time({.model = model, .runs = 0}), StartsWith("--runs is 0"));
    EXPECT_THAT(of_time({.model = model, .budget_ms = NAN}), StartsWith("--budget-ms is nan"));
    EXPECT_EQ(of_time({.model = model, .runs = 1, .seconds = 1}), "--runs excludes --seconds");
    EXPECT_EQ(of_time({.tune = true, .from = "log"}), "--from excludes --tune");
    EXPECT_EQ(of_time({.model = model, .tolerance_percent = 5}), "--tolerance requires --baseline");
    EXPECT_THAT(refusal(devices_command, DevicesRequest{{.timeout_s = -1}}),
                StartsWith("--timeout is -1"));
    EXPECT_THAT(refusal(tune_command, TuneRequest{.minutes = 21}), StartsWith("--minutes is 21"));
    EXPECT_THAT(refusal(sensitivity_command, SensitivityRequest{model, config, {}, {1}}),
                StartsWith("--sparsity is 1"));
    EXPECT_THAT(refusal(export_command, ExportRequest{model, model.path}),
                HasSubstr("also an input"));
    EXPECT_THAT(refusal(infer_command, InferRequest{model, {in("x.npy")}, {in("x.npy")}}),
                HasSubstr("also an input"));
    EXPECT_EQ(files(), before);
}

}  // namespace
}  // namespace espalier
