#include "kernels_cl/train/conv/gemm_tuner.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "base/error.h"
#include "base/stopwatch.h"
#include "engine/fastest.h"

namespace espalier {
namespace {

/// Each setting is a power of two. Any mix of them meets CLBlast's rules of divisibility.
enum Setting : std::size_t {
    tile_vectors,  // of a work-item's tile, along one side
    tile_columns,  // along the other
    group_rows,
    group_columns,
    vector_width,
    unrolling,
    staging,      // 2 to pass the operands through local memory
    moved_width,  // in the kernels that copy, pad and transpose
    moving_group,
    indirect_size,  // below this a product takes the simple kernel
    settings
};
using Point = std::array<std::int64_t, settings>;
constexpr Point lowest{1, 2, 1, 1, 1, 1, 1, 1, 4, 16};
constexpr Point highest{8, 16, 32, 32, 16, 8, 2, 8, 16, 1024};

Point first_guess(const Device& device) {
    if (device.wide()) return {2, 8, 16, 16, 4, 2, 2, 2, 16, 256};
    return {2, 4, 1, 1, device.lanes(), 1, 1, 8, 8, 16};
}

GemmParameters parameters_at(const Point& at) {
    const std::int64_t staged = at[staging] - 1;
    const std::int64_t side = at[moving_group];
    return {
        {"Xgemm",
         {{"GEMMK", 0},
          {"KREG", 1},
          {"KWG", 32},
          {"KWI", at[unrolling]},
          {"MDIMA", at[group_rows]},
          {"MDIMC", at[group_rows]},
          {"MWG", at[group_rows] * at[tile_vectors] * at[vector_width]},
          {"NDIMB", at[group_columns]},
          {"NDIMC", at[group_columns]},
          {"NWG", at[group_columns] * at[tile_columns]},
          {"SA", staged},
          {"SB", staged},
          {"STRM", 0},
          {"STRN", 0},
          {"VWM", at[vector_width]},
          {"VWN", std::min({at[tile_columns], at[vector_width], std::int64_t{4}})}}},
        {"GemmRoutine", {{"XGEMM_MIN_INDIRECT_SIZE", at[indirect_size]}}},
        {"Copy",
         {{"COPY_DIMX", side}, {"COPY_DIMY", side}, {"COPY_VW", at[moved_width]}, {"COPY_WPT", 1}}},
        {"Pad", {{"PAD_DIMX", 2 * side}, {"PAD_DIMY", side}, {"PAD_WPTX", 1}, {"PAD_WPTY", 1}}},
        {"Transpose",
         {{"TRA_DIM", side}, {"TRA_PAD", 0}, {"TRA_SHUFFLE", 0}, {"TRA_WPT", at[moved_width]}}},
        {"Padtranspose",
         {{"PADTRA_PAD", 0},
          {"PADTRA_TILE", side},
          {"PADTRA_WPT", std::min<std::int64_t>(4, at[moved_width])}}},
    };
}

class Problem {
public:
    Problem(Device& device, std::int64_t rows, std::int64_t depth, std::int64_t length)
        : device_(device),
          megaflops_(2e-6 * static_cast<double>(rows * depth * length)),
          product_(device.allocate(rows * length)),
          launch_(gemm(device, 1, {small_integers(device, rows * depth, random_), rows, depth},
                       {small_integers(device, depth * length, random_), depth, length},
                       product_)) {}

    /// 0 if the product differs from the first that was made.
    double gflops() {
        const double ms = least_ms(device_, {&launch_, 1}, 5)[0];
        const std::vector<float> product = device_.read(product_);
        if (expected_.empty()) expected_ = product;
        return product == expected_ ? megaflops_ / ms : 0;
    }

private:
    Device& device_;
    Random random_{1};
    double megaflops_;
    Buffer product_;
    Launch launch_;
    std::vector<float> expected_;
};

class Search {
public:
    Search(Device& device, double seconds,
           const std::function<void(const GemmTuning&)>& after_trial)
        : device_(device), seconds_(seconds), after_trial_(after_trial) {
        best_.parameters = gemm_parameters(device);
        best_.gflops = best_.gflops_before = measure();
        longest_s_ = clock_.seconds();
    }

    GemmTuning run() {
        Point at = first_guess(device_);
        double speed = try_point(at);
        for (bool climbed = true; climbed;) {
            climbed = false;
            for (std::size_t setting = 0; setting < settings; ++setting) {
                while (step(at, speed, setting, at[setting] * 2) ||
                       step(at, speed, setting, at[setting] / 2))
                    climbed = true;
            }
        }
        set_gemm_parameters(device_, best_.parameters);
        return best_;
    }

private:
    bool step(Point& at, double& speed, std::size_t setting, std::int64_t value) {
        constexpr double beyond_noise = 1.03;
        if (value < lowest[setting] || value > highest[setting]) return false;
        Point next = at;
        next[setting] = value;
        const double reached = try_point(next);
        if (reached <= speed * beyond_noise) return false;
        at = next;
        speed = reached;
        return true;
    }

    /// 0 if it has been tried, or there is no time for it.
    double try_point(const Point& at) {
        if (clock_.seconds() + longest_s_ > seconds_ || !tried_.insert(at).second) return 0;
        const Stopwatch trial;
        double speed = 0;
        try {
            set_gemm_parameters(device_, parameters_at(at));
            speed = measure();
        } catch (const DeviceError&) {
            device_.wait();  // Too large a work-group, or too much local memory.
        }
        if (speed > best_.gflops) {
            best_.parameters = parameters_at(at);
            best_.gflops = speed;
        }
        ++best_.trials;
        longest_s_ = std::max(longest_s_, trial.seconds());
        after_trial_(best_);
        return speed;
    }

    double measure() {
        double product = 1;
        for (Problem& problem : problems_) product *= problem.gflops();
        return std::cbrt(product);
    }

    Device& device_;
    double seconds_;
    const std::function<void(const GemmTuning&)>& after_trial_;
    Stopwatch clock_;
    double longest_s_ = 0;
    std::array<Problem, 3> problems_{
        {{device_, 512, 512, 512}, {device_, 64, 576, 3136}, {device_, 1000, 512, 64}}};
    std::set<Point> tried_;
    GemmTuning best_;
};

}  // namespace

Buffer small_integers(Device& device, std::int64_t size, Random& random) {
    std::vector<float> values(size);
    for (float& value : values) value = static_cast<float>(random.below(7) - 3);
    return device.upload(values);
}

GemmTuning tune_gemm(Device& device, double seconds,
                     const std::function<void(const GemmTuning&)>& after_trial) {
    return Search(device, seconds, after_trial).run();
}

}  // namespace espalier
