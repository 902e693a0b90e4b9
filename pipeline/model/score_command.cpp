#include "pipeline/model/score_command.h"

#include <fmt/format.h>

#include <charconv>
#include <cmath>
#include <cstdlib>
#include <cstring>

#include "base/files.h"
#include "boards/transport/shell.h"
#include "export/portable.h"
#include "graph/rewrite.h"

namespace espalier {
namespace {

namespace fs = std::filesystem;

/// A folder that only this user can read. While it exists, a request to stop is waited for, so that
/// it does not stay behind.
class ModelFolder {
public:
    explicit ModelFolder(CommandObserver& observer) : observer_(observer) {
        std::error_code unknown;
        const fs::path parent = fs::temp_directory_path(unknown);
        std::string name = fs::absolute((unknown ? "/tmp" : parent) / "espalier-XXXXXX").string();
        if (::mkdtemp(name.data()) == nullptr) {
            throw StorageError("{}: cannot make the folder: {}\n  name another in TMPDIR", name,
                               std::strerror(errno));
        }
        path_ = name;
        observer_.set_training(true);
    }
    ModelFolder(const ModelFolder&) = delete;
    ModelFolder& operator=(const ModelFolder&) = delete;
    ~ModelFolder() {
        std::error_code ignored;
        fs::remove_all(path_, ignored);
        observer_.set_training(false);
    }

    fs::path model() const { return path_ / "model.onnx"; }

private:
    CommandObserver& observer_;
    fs::path path_;
};

std::string dense_onnx(const Graph& graph) {
    Graph shipped = bypassing(graph, [](const Node& node) { return node.is<Dropout>(); });
    fold_batch_norm(shipped);
    make_portable(shipped, {});
    return portable_file(shipped, {});
}

std::optional<double> number_alone(std::string_view line) {
    line.remove_prefix(std::min(line.size(), line.find_first_not_of(" \t")));
    line = line.substr(0, line.find_last_not_of(" \t") + 1);
    if (line.starts_with('+')) line.remove_prefix(1);
    double number = NAN;  // One that is out of range leaves it so.
    const char* end = line.data() + line.size();
    if (line.empty() || std::from_chars(line.data(), end, number).ptr != end) return std::nullopt;
    return number;
}

}  // namespace

double read_printed_score(std::string_view output) {
    constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
    std::string_view rest = output;
    if (rest.starts_with(byte_order_mark)) rest.remove_prefix(byte_order_mark.size());
    std::int64_t count = 0;
    double score = 0;
    while (!rest.empty()) {
        const std::string_view line = rest.substr(0, rest.find_first_of("\r\n"));
        rest.remove_prefix(std::min(rest.size(), line.size() + 1));
        if (const auto number = number_alone(line)) {
            score = *number;
            ++count;
        }
    }
    if (count == 1 && std::isfinite(score)) return score;
    throw InputError(
        "it printed {}{}\n  print the score once, alone on its line, like 0.873; send other "
        "numbers to standard error",
        count == 0   ? "no line that is just a number"
        : count == 1 ? "a score that is not finite"
                     : fmt::format("{} numbers, and only one can be the score", count),
        quote_tail(output));
}

Score score_by_command(const Config& config, const Graph& graph, std::string_view name,
                       CommandObserver& observer) {
    const ScoreSettings& settings = config.score.value();
    const std::string file = dense_onnx(graph);
    const ModelFolder folder(observer);
    write_file(folder.model(), file);
    if (const std::optional<double> own = observer.own_score(folder.model())) return Score{*own};
    const ProcessResult result =
        run_here(settings.command, settings.folder.value(),
                 {"ESPALIER_MODEL=" + folder.model().string()}, settings.timeout_s, observer);
    return at_place(fmt::format("{}: score.command, on {}", config.places.score, name), [&] {
        if (result.timed_out) {
            throw InputError(
                "it timed out after {:g} s, and was stopped{}\n  if it is slow and not hung, raise "
                "score.timeout_s",
                settings.timeout_s, quote_tail(result.err));
        }
        if (result.status != 0) {
            throw InputError(
                "it failed with status {}{}\n  try it in {}, with ESPALIER_MODEL naming an ONNX "
                "file",
                result.status, quote_tail(result.err.empty() ? result.out : result.err),
                settings.folder->string());
        }
        return Score{read_printed_score(result.out)};
    });
}

}  // namespace espalier
