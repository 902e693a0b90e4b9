// Each command stops when it is asked to, and loses nothing.
#include <sys/wait.h>

#include <cstdlib>

#include "tests/pipeline/commands/job.h"

namespace espalier {
namespace {

class Cancelling : public Commands {
protected:
    /// Stops the command at the first time that it asks, then at the second, and so on, until it
    /// ends by itself. No stop may change a file. Returns how many there were.
    template <class Request, class Outcome>
    std::int64_t stops_of(Outcome (*command)(const Request&, CommandObserver&),
                          const Request& request) {
        const auto before = files();
        for (std::int64_t patience = 0;; ++patience) {
            Listener listener;
            listener.patience = patience;
            try {
                command(request, listener);
                EXPECT_EQ(listener.asked, patience) << "it was told to stop, and went on";
                return patience;
            } catch (const Interrupted&) {
                EXPECT_EQ(files(), before);
            }
        }
    }
};

/// Asks to stop once `reached` is true.
class StopsWhen : public Listener {
public:
    explicit StopsWhen(std::function<bool(const Listener&)> reached)
        : reached_(std::move(reached)) {}
    bool stop_requested() override { return reached_(*this); }

private:
    std::function<bool(const Listener&)> reached_;
};

/// Keeps what a command remembers out of the user's own cache folder.
class OwnCache {
public:
    OwnCache() {
        if (const char* value = std::getenv(name)) earlier_ = value;
        setenv(name, folder_.path().c_str(), 1);
    }
    ~OwnCache() { earlier_ ? setenv(name, earlier_->c_str(), 1) : unsetenv(name); }

private:
    static constexpr const char* name = "ESPALIER_CACHE";
    ScratchFolder folder_;
    std::optional<std::string> earlier_;
};

bool no_child_is_left() {
    return waitpid(-1, nullptr, WNOHANG) < 0;
}

TEST_F(Cancelling, LeavesAnOlderOutputAsItWas) {
    write_file(in("out.onnx"), read_file(model.path));
    EXPECT_GT(stops_of(export_command, {model, in("out.onnx")}), 0);
    EXPECT_GT(stops_of(convert_command, solver_to_convert()), 0);
    const std::int64_t one_shape = stops_of(pack_command, {model, in("out.pack")});
    EXPECT_GT(stops_of(pack_command, {model, in("out.pack"), {"1x4", "2x4"}}), one_shape);
    for (const char* engine : {"opencl", "reference"}) {
        write_npy(in("y.npy"), filled({1}, 7));
        EXPECT_GT(stops_of(infer_command, {model, {in("x.npy")}, {in("y.npy")}, {engine}}), 0);
    }
}

TEST_F(Cancelling, EvalStopsAtEachBatch) {
    // The device is opened, and then 150 samples make three batches.
    EXPECT_EQ(stops_of(eval_command, {model, config}), 1 + 3);
    // With no labels, they are compared with the source's outputs, and then the loss is estimated.
    config.overrides = {"stages=[]"};
    for (const char* labels : {"train_y.npy", "test_y.npy"}) std::filesystem::remove(in(labels));
    EXPECT_EQ(stops_of(eval_command, {model, config}), 1 + 3 + 3);
}

TEST_F(Cancelling, SensitivityStopsWhileItTimesAndWhileItScores) {
    for (const char* phase : {"timing", "scoring"}) {
        StopsWhen listener(
            [&](const Listener& so_far) { return so_far.notes.back().starts_with(phase); });
        EXPECT_THROW(sensitivity_command({model, config, {}, {0.75}}, listener), Interrupted);
    }
}

TEST_F(Cancelling, TimeStopsAmongItsRunsAndLeavesNoPassForACiServer) {
    write_file(in("checks.xml"), "<testsuite failures=\"0\"/>");
    heard.patience = 50;
    EXPECT_THROW(
        time_command(
            {.model = model, .seconds = 3600, .junit = in("checks.xml"), .trace = in("trace.json")},
            heard),
        Interrupted);
    EXPECT_THAT(read_file(in("checks.xml")), HasSubstr("<error message=\"interrupted\""));
    EXPECT_FALSE(std::filesystem::exists(in("trace.json")));
}

TEST_F(Cancelling, TimeEndsABoardsCommand) {
    const OwnCache cache;
    StopsWhen listener([&](const Listener&) { return std::filesystem::exists(in("started")); });
    EXPECT_THROW(time_command({.model = model,
                               .board = {"jetson-orin", "this-machine"},
                               .command = fmt::format("touch '{}'; sleep 3600", in("started"))},
                              listener),
                 Interrupted);
    EXPECT_TRUE(no_child_is_left());
}

TEST_F(Cancelling, SelftestEndsItsChild) {
    heard.patience = 1;
    EXPECT_THROW(selftest_command({}, heard), Interrupted);
    EXPECT_TRUE(no_child_is_left());
}

TEST_F(Cancelling, TuneStopsAtALayer) {
    const OwnCache cache;
    StopsWhen listener(
        [](const Listener& so_far) { return so_far.notes.back().starts_with("timing"); });
    EXPECT_THROW(tune_command({config, 0}, listener), Interrupted);
}

TEST_F(Cancelling, ARunStoppedAnywhereResumesToTheSameBytes) {
    config.overrides = {"export.quantize=int8"};
    run_command({config, in("whole")}, heard);
    // Training, then calibration, the export and its scores.
    for (std::int64_t patience = 0; patience < heard.asked; ++patience) {
        SCOPED_TRACE(patience);
        std::filesystem::remove_all(in("cut"));
        const RunRequest request{.config = config, .out = in("cut"), .resume = true};
        Listener first;
        first.patience = patience;
        EXPECT_THROW(run_command(request, first), Interrupted);
        for (const auto& [path, bytes] : files()) EXPECT_FALSE(is_unfinished_write(path));
        EXPECT_FALSE(std::filesystem::exists(in("cut/report.json")));

        Listener second;
        run_command(request, second);
        EXPECT_EQ(first.iterations.size() + second.iterations.size(), 4);
        EXPECT_EQ(read_file(in("cut/model.onnx")), read_file(in("whole/model.onnx")));
    }
}

}  // namespace
}  // namespace espalier
