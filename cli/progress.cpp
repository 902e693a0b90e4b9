#include "cli/progress.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <csignal>
#include <utility>

#include "base/arithmetic.h"
#include "cli/text/table.h"
#include "pipeline/report/score_text.h"

namespace espalier {
namespace {

std::atomic<bool> training_now = false;
std::atomic<bool> stop_asked = false;

void on_interrupt(int) {
    if (stop_asked.exchange(true) || !training_now) ::_exit(130);
}

std::string format_duration(double seconds) {
    const std::int64_t whole = std::llround(seconds);
    return whole < 3600 ? fmt::format("{}:{:02}", whole / 60, whole % 60)
                        : fmt::format("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

std::string loss_text(double loss) {
    return std::isnan(loss) ? "" : fmt::format("loss {:.4g}", loss);
}

/// A part of the progress line. Those of higher `rank` are the first to go on a narrow terminal.
struct Field {
    std::string text;
    int rank;
};

std::string joined(const std::vector<Field>& fields, int highest_rank) {
    std::string line;
    for (const Field& field : fields) {
        if (field.rank <= highest_rank && !field.text.empty()) line += "  " + field.text;
    }
    return line;
}

std::string sparsity_text(const Stage& stage, double sparsity) {
    return (stage.settings.removes_filters() ? "removed " : "sparsity ") + format_percent(sparsity);
}

constexpr int last_rank = 5;

std::vector<Field> progress_fields(const IterationReport& report, double loss, double speed) {
    const Stage& stage = report.stage;
    if (stage.settings.refit) {
        return {{fmt::format("layer {}/{}", report.iteration, stage.iterations), 0},
                {sparsity_text(stage, report.sparsity), 1}};
    }
    const auto images_left = static_cast<double>(stage.iterations - report.iteration) *
                             static_cast<double>(stage.settings.batch * stage.settings.accumulate);
    return {
        {fmt::format("{}/{}", report.iteration, stage.iterations), 4},
        {loss_text(loss), 1},
        {sparsity_text(stage, report.sparsity), 2},
        {fmt::format("lr {:.2g}", report.rate), last_rank},
        {speed > 0 ? fmt::format("{:.0f} img/s", speed) : "", 3},
        {speed > 0 ? format_duration(images_left / speed) + " left" : "", 0},
    };
}

std::string bar_line(const std::string& name, double done, const std::vector<Field>& fields) {
    constexpr std::int64_t shortest_bar = 8;
    constexpr std::int64_t longest_bar = 30;
    // The terminal echoes Ctrl-C as two characters, which must not wrap.
    const auto room = [&](int rank) {
        return static_cast<std::int64_t>(terminal_columns()) -
               std::ssize(name + " []" + joined(fields, rank) + "^C ");
    };
    int rank = last_rank;
    while (rank > 0 && room(rank) < shortest_bar) --rank;
    const std::int64_t width = std::clamp(room(rank), shortest_bar, longest_bar);
    const auto filled = static_cast<std::int64_t>(done * static_cast<double>(width));
    return fmt::format("{} [{:<{}}]{}", name, std::string(filled, '='), width,
                       joined(fields, rank));
}

}  // namespace

void handle_signals() {
    std::signal(SIGINT, on_interrupt);
    std::signal(SIGTERM, on_interrupt);
    if (std::signal(SIGHUP, on_interrupt) == SIG_IGN) std::signal(SIGHUP, SIG_IGN);  // nohup
    // A write past a file size limit then fails like any other, with a message.
    std::signal(SIGXFSZ, SIG_IGN);
}

void Progress::iteration_done(const IterationReport& report) {
    loss_sum_ += report.loss;
    ++iterations_;
    const Stage& stage = report.stage;
    const std::int64_t display = stage.settings.display;
    const bool clock_due = !shown_ || since_shown_.seconds() >= (bar_ ? 0.2 : 10);
    const bool line_due = display > 0 ? report.iteration % display == 0 : clock_due && !bar_;
    const bool bar_due = clock_due && bar_;
    if (!line_due && !bar_due) return;

    // The first iteration's time is mostly the driver's compiling, and would give a wild estimate.
    const std::vector<Field> fields =
        progress_fields(report, loss_sum_ / iterations_,
                        shown_ || report.iteration > 1 ? report.images_per_second : 0);
    if (line_due) print_message(stage.settings.name + joined(fields, last_rank));
    if (bar_due) {
        show_status(bar_line(
            stage.settings.name,
            static_cast<double>(report.iteration) / static_cast<double>(stage.iterations), fields));
    }
    since_shown_ = {};
    shown_ = true;
    if (line_due || display == 0) loss_sum_ = iterations_ = 0;
}

void Progress::epoch_done(const Stage& stage, const TrainingState& state) {
    const EpochRecord& record = state.history.back();
    if (record.scores.agreement && !std::exchange(agreement_explained_, true))
        print_message(fidelity_note(record.scores));
    const std::string position =
        stage.settings.refit ? fmt::format("layer {}/{}", record.iteration, stage.iterations)
        : stage.settings.test_every > 0
            ? fmt::format("iteration {}/{}", record.iteration, stage.iterations)
            : fmt::format("epoch {}/{}", record.epoch,
                          divide_up(stage.iterations, stage.iterations_per_epoch));
    const std::string scores = scores_text(record.scores);
    print_message(fmt::format("{} {}{}", stage.settings.name, position,
                              joined({{loss_text(record.loss)},
                                      {sparsity_text(stage, record.sparsity)},
                                      {scores.empty() ? "" : "test " + scores}},
                                     0)));
    if (stage.settings.display == 0 || record.iteration == stage.iterations)
        loss_sum_ = iterations_ = 0;
}

void Progress::sparsity_due(const Stage& stage, const TrainingState& state) {
    std::vector<TableRow> rows;
    for (const Node& node : state.graph.nodes) {
        if (!has_learnt_weights(state.graph, node)) continue;
        const Tensor& weight = state.graph.constants.at(weight_name(node));
        rows.push_back({node.name, format_percent(static_cast<double>(count_zeros(weight)) /
                                                  static_cast<double>(weight.values.size()))});
    }
    std::string text = fmt::format("{} zeros at iteration {}\n{}", stage.settings.name,
                                   state.progress.iteration, format_table(rows, "lr", "  "));
    text.pop_back();
    print_message(text);
}

bool Progress::stop_requested() {
    return stop_asked || world().stop_heard;
}

void Progress::note(const std::string& text) {
    print_message(text);
}

void Progress::warn(const std::string& text) {
    print_message("warning: " + text);
}

void Progress::set_training(bool training) {
    training_now = training;
}

}  // namespace espalier
