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
    return std::isnan(loss) ? "" : fmt::format("loss {:.3f}  ", loss);
}

/// Takes the room that the rest of the line leaves.
std::string bar_text(double done, std::size_t rest) {
    const std::int64_t width = std::min<std::int64_t>(
        30, static_cast<std::int64_t>(terminal_columns()) - static_cast<std::int64_t>(rest) - 4);
    if (width < 5) return "";
    const auto filled = static_cast<std::int64_t>(done * static_cast<double>(width));
    return fmt::format("[{}{}] ", std::string(filled, '='), std::string(width - filled, ' '));
}

}  // namespace

void handle_signals() {
    std::signal(SIGINT, on_interrupt);
    std::signal(SIGTERM, on_interrupt);
    // A write past a file size limit then fails like any other, with a message.
    std::signal(SIGXFSZ, SIG_IGN);
}

void Progress::iteration_done(const IterationReport& report) {
    loss_sum_ += report.loss;
    ++iterations_;
    if (shown_ && since_shown_.seconds() < (bar_ ? 0.2 : 10)) return;

    const Stage& stage = report.stage;
    const std::string head =
        fmt::format("{} {}/{} ", stage.settings.name, report.iteration, stage.iterations);
    std::string tail = fmt::format("{}sparsity {}", loss_text(loss_sum_ / iterations_),
                                   format_percent(report.sparsity));
    // The first iteration's time is mostly the driver's compiling, and would give a wild estimate.
    if (shown_ && report.images_per_second > 0) {
        const auto images_left =
            static_cast<double>((stage.iterations - report.iteration) * stage.settings.batch);
        tail += fmt::format("  {:.0f} img/s  {} left", report.images_per_second,
                            format_duration(images_left / report.images_per_second));
    }
    tail += fmt::format("  lr {:.2g}", report.rate);
    if (bar_) {
        show_status(
            head +
            bar_text(static_cast<double>(report.iteration) / static_cast<double>(stage.iterations),
                     head.size() + tail.size()) +
            tail);
    } else {
        print_message(head + ' ' + tail);
    }
    since_shown_ = {};
    shown_ = true;
    loss_sum_ = 0;
    iterations_ = 0;
}

void Progress::epoch_done(const Stage& stage, const TrainingState& state) {
    const EpochRecord& record = state.history.back();
    print_message(fmt::format(
        "{} epoch {}/{}  {}sparsity {}  test accuracy {}", stage.settings.name, record.epoch,
        divide_up(stage.iterations, stage.iterations_per_epoch), loss_text(record.loss),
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
