#include "trainer/teacher.h"

#include <algorithm>
#include <cmath>

#include "base/arithmetic.h"
#include "base/error.h"
#include "trainer/objective.h"

namespace espalier {
namespace {

/// A spread only weighs one output against another, so a rough one serves.
constexpr std::int64_t measured_samples = 64;

/// Welford's running variance.
class Spread {
public:
    void add(double value) {
        const double offset = value - mean_;
        mean_ += offset / ++count_;
        squares_ += offset * (value - mean_);
    }
    double deviation() const { return std::sqrt(squares_ / count_); }

private:
    double count_ = 0;
    double mean_ = 0;
    double squares_ = 0;
};

}  // namespace

Teacher::Teacher(Device& device, const Graph& unpruned, const Dataset& data, std::int64_t batch)
    : session_(device, graph_for_loss(unpruned, Loss::match)) {
    const std::int64_t samples = round_up(std::min(measured_samples, data.size()), batch);
    std::vector<Spread> outputs;
    std::vector<std::int64_t> indices(batch);
    Batch measured;
    for (std::int64_t first = 0; first < samples; first += batch) {
        for (std::int64_t i = 0; i < batch; ++i) indices[i] = (first + i) * data.size() / samples;
        data.fill(indices, measured);
        const std::vector<Tensor> results = session_.run(measured.inputs);
        outputs.resize(results.size());
        for (std::size_t i = 0; i < results.size(); ++i) {
            for (const float value : results[i].values) outputs[i].add(value);
        }
    }
    for (const Spread& output : outputs) {
        if (!std::isfinite(output.deviation())) {
            throw InputError(
                "the unpruned model's outputs are not finite on the training data\n"
                "  check data.scale, data.mean and data.std against what it was trained with");
        }
        spreads_.push_back(output.deviation() > 0 ? output.deviation() : 1);
    }
}

std::vector<Goal> Teacher::goals(const Batch& batch) {
    std::vector<Goal> goals;
    for (Tensor& output : session_.run(batch.inputs))
        goals.push_back({std::move(output), spreads_[goals.size()]});
    return goals;
}

}  // namespace espalier
