#include "pipeline/commands/output_files.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/files.h"
#include "formats/caffe.h"
#include "formats/onnx/read/recognize.h"
#include "pipeline/model/run_files.h"
#include "pipeline/report/junit.h"

namespace espalier {
namespace {

struct KindOfFile {
    std::string_view name;
    /// The first is the one to suggest.
    std::vector<std::string_view> extensions;
    bool (*recognizes)(std::string_view bytes) = nullptr;
};

bool contains_text(std::string_view bytes, std::string_view text) {
    return bytes.find(text) != std::string_view::npos;
}

/// A config's required sections start a line.
bool looks_like_config(std::string_view bytes) {
    return std::ranges::any_of(std::array{"model:", "data:", "stages:"}, [&](const char* key) {
        return bytes.starts_with(key) || contains_text(bytes, std::string("\n") + key);
    });
}

/// In the order of `FileKind`, and then those that no such command writes.
const std::vector<KindOfFile>& kinds_of_file() {
    using Bytes = std::string_view;
    static const std::vector<KindOfFile> kinds{
        {"an ONNX model", {".onnx"}, is_onnx},
        {"a .caffemodel", {".caffemodel"}, is_caffemodel},
        {"a pack", {".pack"}, is_pack},
        {"a NumPy array", {".npy"}, [](Bytes bytes) { return bytes.starts_with("\x93NUMPY"); }},
        {"a PNG picture", {".png"}, [](Bytes bytes) { return bytes.starts_with("\x89PNG"); }},
        {"a config", {".yaml", ".yml"}, looks_like_config},
        {"a JUnit report",
         {".xml"},
         [](Bytes bytes) { return bytes.starts_with("<") && contains_text(bytes, "<testsuite"); }},
        {"a trace", {".json"}, [](Bytes bytes) { return contains_text(bytes, "\"traceEvents\""); }},
        {"a checkpoint", {".ckpt"}},
        {"another tool's model",
         {".prototxt", ".solverstate", ".pt", ".pth", ".safetensors", ".pb", ".tflite", ".h5",
          ".keras", ".engine", ".plan", ".trt", ".rknn", ".param", ".ort", ".mnn", ".dlc", ".hef",
          ".mlmodel"}},
        {"a file of data", {".npz", ".csv", ".jpg", ".jpeg", ".binaryproto"}},
        {"a page or a program", {".html", ".md", ".py"}}};
    return kinds;
}

/// A config.yaml alone may be the user's own.
bool is_run_folder(const RunFiles& run) {
    std::error_code missing;
    return std::filesystem::exists(run.config(), missing) &&
           (std::filesystem::exists(run.report(), missing) ||
            std::filesystem::exists(run.checkpoints(), missing));
}

void refuse_file_of_a_run(const std::filesystem::path& path) {
    std::error_code unresolved;
    const std::filesystem::path file =
        std::filesystem::weakly_canonical(std::filesystem::absolute(path, unresolved), unresolved);
    const RunFiles run(file.parent_path());
    const std::array own{run.config(), run.model(), run.report(), run.page(), run.metrics()};
    if (std::ranges::count(own, file) == 0 || !is_run_folder(run)) return;
    throw InputError(
        "{}: it is a run's own {}, which only that run writes\n  write to another file",
        path.string(), file.filename().string());
}

}  // namespace

void check_output_file(const std::filesystem::path& path, FileKind kind) {
    const KindOfFile& written = kinds_of_file().at(static_cast<std::size_t>(kind));
    refuse_file_of_a_run(path);
    const auto ends_it = [&](std::string_view extension) { return has_extension(path, extension); };
    for (const KindOfFile& other : kinds_of_file()) {
        if (&other == &written || std::ranges::none_of(other.extensions, ends_it)) continue;
        throw InputError("{}: {} names {}, and not {}\n  end it in {}", path.string(),
                         path.extension().string(), other.name, written.name,
                         written.extensions[0]);
    }
    if (std::error_code missing; !std::filesystem::is_regular_file(path, missing)) return;
    if (const std::string bytes = read_file(path); bytes.empty() || written.recognizes(bytes))
        return;
    throw InputError(
        "{}: it holds something other than {}, which would be lost\n"
        "  write to another file, or delete this one first",
        path.string(), written.name);
}

void refuse_to_overwrite(const std::filesystem::path& output, const std::filesystem::path& input) {
    if (std::error_code missing; std::filesystem::equivalent(output, input, missing)) {
        throw InputError("{}: this is also an input, and would be lost\n  write to another file",
                         output.string());
    }
}

void refuse_to_overwrite_model(const std::filesystem::path& output, const ModelFile& model) {
    refuse_to_overwrite(output, model.path);
    for (const auto& source : weight_files(model)) refuse_to_overwrite(output, source);
}

void with_errors_in_junit(const std::optional<std::string>& junit,
                          const std::optional<std::string>& board,
                          const std::function<void()>& checks) {
    const auto record = [&](std::string_view message) {
        if (junit && has_extension(*junit, ".xml"))
            write_file(*junit, junit_error_xml(board.value_or("espalier"), message));
    };
    record("it was stopped before its end");
    try {
        checks();
    } catch (const Error& error) {
        record(error.what());
        throw;
    }
}

}  // namespace espalier
