#include "trainer/step/teacher.h"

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
    double count() const { return count_; }
    double variance() const { return squares_ / count_; }

private:
    double count_ = 0;
    double mean_ = 0;
    double squares_ = 0;
};

/// The outputs count alike, and within one so do its values, each in units of its part's spread.
/// The inner tensors, whose spreads come last, together count as much as the outputs.
std::vector<double> weights_of(const Graph& graph, const std::vector<Spread>& spreads) {
    std::vector<double> weights;
    for (const std::vector<std::string>& names : matched_parts(graph)) {
        const auto parts = std::span(spreads).subspan(weights.size(), names.size());
        double values = 0;
        for (const Spread& part : parts) values += part.count();
        for (const Spread& part : parts) {
            if (!std::isfinite(part.variance())) {
                throw InputError(
                    "the unpruned model's outputs are not finite on the training data\n"
                    "  check data.scale, data.mean and data.std against what it was trained with");
            }
            const double share = part.count() / values / static_cast<double>(graph.outputs.size());
            weights.push_back(part.variance() > 0 ? share / part.variance() : share);
        }
    }
    const auto inner = std::span(spreads).subspan(weights.size());
    for (const Spread& tensor : inner) {
        const double share = 1 / static_cast<double>(inner.size());
        weights.push_back(std::isnormal(tensor.variance()) ? share / tensor.variance() : 0);
    }
    return weights;
}

}  // namespace

Teacher::Teacher(Device& device, const Graph& unpruned, const Dataset& data,
                 const StageSettings& settings, const Ranks& ranks)
    : session_(device, graph_for_stage(unpruned, settings)), weights_{1} {
    if (settings.loss != Loss::match) return;
    const std::int64_t samples = round_up(std::min(measured_samples, data.size()), settings.batch);
    // A rank may have no room for a whole batch.
    const std::int64_t batch = ranks.several() ? 1 : settings.batch;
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
    weights_ = weights_of(unpruned, outputs);
}

GoalMaker Teacher::goals() {
    return [this](const std::vector<Operand>& inputs) {
        std::vector<Goal> goals;
        for (Operand& output : session_.enqueue(inputs))
            goals.push_back({std::move(output), weights_[goals.size()]});
        return goals;
    };
}

}  // namespace espalier
