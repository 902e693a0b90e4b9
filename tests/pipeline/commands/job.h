// A job whose answers are known by arithmetic, for the commands as functions.
#pragma once

#include <limits>
#include <map>

#include "base/files.h"
#include "data/codecs/npy.h"
#include "formats/onnx.h"
#include "graph/builder.h"
#include "pipeline/commands/on_boards.h"
#include "pipeline/commands/on_configs.h"
#include "pipeline/commands/on_models.h"
#include "tests/support/expect.h"
#include "tests/support/scratch.h"

namespace espalier {

/// Keeps what it hears, and asks to stop once it has been asked `patience` times.
struct Listener : CommandObserver {
    void note(const std::string& text) override { notes.push_back(text); }
    void warn(const std::string& text) override { warnings.push_back(text); }
    void iteration_done(const IterationReport& report) override {
        iterations.push_back(report.iteration);
    }
    bool stop_requested() override { return asked++ >= patience; }

    std::int64_t patience = std::numeric_limits<std::int64_t>::max();
    std::int64_t asked = 0;
    std::vector<std::string> notes;
    std::vector<std::string> warnings;
    std::vector<std::int64_t> iterations;
};

/// The model gives y = (4 x0 + x3, 3 x1, 2 x2). Sample i has a 1 at i % 3, and so gets that class;
/// every fifth is labelled with the next one. Each test also checks that nothing is printed.
class Commands : public ::testing::Test {
protected:
    static constexpr std::int64_t samples = 150;

    void SetUp() override {
        write_model({4, 0, 0, 1, 0, 3, 0, 0, 0, 0, 2, 0});
        Tensor x = filled({samples, 4}, 0);
        Tensor y = filled({samples}, 0);
        for (std::int64_t i = 0; i < samples; ++i) {
            x.values[4 * i + i % 3] = 1;
            y.values[i] = static_cast<float>((i + (i % 5 == 0 ? 1 : 0)) % 3);
        }
        for (const std::string split : {"train", "test"}) {
            write_npy(in(split + "_x.npy"), x);
            write_npy(in(split + "_y.npy"), y, {ElementKind::signed_integer, 8});
        }
        write_npy(in("x.npy"), {{1, 4}, {1, 2, 3, 5}});
        write_file(config.path, R"(data: {format: npy, path: .}
model: {from: model.onnx, keep_zeros: false}
stages:
  - iterations: 4
    batch: 8
    optimizer: {lr: 0.01, momentum: 0.9}
    sparsity: {target: 0.75, start_factor: 0.75, include: '*'}
)");
        ::testing::internal::CaptureStdout();
        ::testing::internal::CaptureStderr();
        capturing_ = true;
    }

    void TearDown() override {
        if (!capturing_) return;
        const std::string out = ::testing::internal::GetCapturedStdout();
        EXPECT_EQ(out + ::testing::internal::GetCapturedStderr(), "");
    }

    void write_model(const std::vector<float>& weights) const {
        GraphBuilder builder({1, 4}, 1);
        builder.linear("layer", 3, false).constant(0).values = weights;
        write_file(model.path, serialize_onnx(builder.finish()));
    }

    std::string in(const std::string& name) const { return folder.path() / name; }

    /// With their contents.
    std::map<std::filesystem::path, std::string> files() const {
        std::map<std::filesystem::path, std::string> all;
        for (const auto& entry : std::filesystem::recursive_directory_iterator(folder.path())) {
            if (entry.is_regular_file()) all[entry.path()] = read_file(entry.path());
        }
        return all;
    }

    ConvertRequest solver_to_convert() const {
        folder.write("net.prototxt", R"(
layer { name: "data" type: "Input" top: "data" input_param { shape { dim: 1 dim: 4 } } }
layer { name: "fc" type: "InnerProduct" bottom: "data" top: "fc" inner_product_param { num_output: 3 } })");
        return {folder.write("solver.prototxt",
                             "net: 'net.prototxt' base_lr: 0.25 max_iter: 7 lr_policy: 'fixed'"),
                in("converted.yaml")};
    }

    ScratchFolder folder;
    ModelRequest model{in("model.onnx")};
    ConfigRequest config{in("run.yaml")};
    Listener heard;

private:
    bool capturing_ = false;
};

}  // namespace espalier
