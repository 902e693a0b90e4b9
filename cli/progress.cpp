#include "cli/progress.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <csignal>

#include "base/arithmetic.h"
#include "cli/table.h"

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
    return std::isnan(loss) ? "" : fmt::format("loss {:.3f}", loss);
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

constexpr int last_rank = 5;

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
    if (shown_ && since_shown_.seconds() < (bar_ ? 0.2 : 10)) return;

    const Stage& stage = report.stage;
    // The first iteration's time is mostly the driver's compiling, and would give a wild estimate.
    const double speed = shown_ ? report.images_per_second : 0;
    const auto images_left =
        static_cast<double>((stage.iterations - report.iteration) * stage.settings.batch);
    const std::vector<Field> fields{
        {fmt::format("{}/{}", report.iteration, stage.iterations), 4},
        {loss_text(loss_sum_ / iterations_), 1},
        {"sparsity " + format_percent(report.sparsity), 2},
        {fmt::format("lr {:.2g}", report.rate), last_rank},
        {speed > 0 ? fmt::format("{:.0f} img/s", speed) : "", 3},
        {speed > 0 ? format_duration(images_left / speed) + " left" : "", 0},
    };
    if (bar_) {
        show_status(bar_line(
            stage.settings.name,
            static_cast<double>(report.iteration) / static_cast<double>(stage.iterations), fields));
    } else {
        print_message(stage.settings.name + joined(fields, last_rank));
    }
    since_shown_ = {};
    shown_ = true;
    loss_sum_ = 0;
    iterations_ = 0;
}

void Progress::epoch_done(const Stage& stage, const TrainingState& state) {
    const EpochRecord& record = state.history.back();
    print_message(fmt::format("{} epoch {}/{}{}  sparsity {}  test accuracy {}",
                              stage.settings.name, record.epoch,
                              divide_up(stage.iterations, stage.iterations_per_epoch),
                              joined({{loss_text(record.loss)}}, 0),
                              format_percent(record.sparsity), format_percent(record.accuracy, 2)));
    loss_sum_ = 0;
    iterations_ = 0;
}

bool Progress::stop_requested() {
    return stop_asked;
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
