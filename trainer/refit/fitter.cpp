#include "trainer/refit/fitter.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "data/batches/batch_queue.h"
#include "graph/patches.h"
#include "graph/rewrite.h"

namespace espalier {
namespace {

/// For each filter, what the batch norm after the layer multiplies its sums by.
std::vector<double> gains_of(const Graph& graph, const Node& layer, std::int64_t filters) {
    const Node* next = sole_reader(graph, layer.outputs[0]);
    return next != nullptr && next->is<BatchNorm>() ? channel_scaling(graph, *next).scale
                                                    : std::vector<double>(filters, 1);
}

/// How far each filter's sum must move to move the shortcut's total by 1. One whose gain is nearly
/// zero is not asked to, since that would take huge weights.
std::vector<float> inverses_of(const std::vector<double>& gains) {
    const double mean = std::inner_product(gains.begin(), gains.end(), gains.begin(), 0.0) /
                        static_cast<double>(gains.size());
    std::vector<float> inverses;
    inverses.reserve(gains.size());
    for (const double gain : gains)
        inverses.push_back(static_cast<float>(gain / (gain * gain + 1e-4 * mean + 1e-12)));
    return inverses;
}

/// An error that differs from place to place partly cancels in the layers that follow. One that
/// holds all over a sample does not, and so is made to count for more.
void shrink_towards_mean(std::vector<std::vector<float>>& places) {
    constexpr float kept = 0.5F;
    std::vector<float> common(places[0].size());
    const float share = (1 - kept) / static_cast<float>(places.size());
    for (const std::vector<float>& place : places) {
        for (std::size_t i = 0; i < common.size(); ++i) common[i] += share * place[i];
    }
    for (std::vector<float>& place : places) {
        for (std::size_t i = 0; i < common.size(); ++i) place[i] = kept * place[i] + common[i];
    }
}

/// For each sample of a batch, one position from each equal stretch, so that none comes twice.
std::vector<std::int64_t> draw_positions(const Turn& turn, const Node& user, const Shapes& shapes,
                                         Random& random) {
    const Shape& input = shapes.at(user.inputs[0]);
    const std::int64_t positions = Patches(user.op, input).positions();
    const std::int64_t places = std::min(turn.places, positions);
    std::vector<std::int64_t> drawn;
    for (std::int64_t i = 0; i < input[0] * places; ++i) {
        const std::int64_t place = i % places;
        const std::int64_t first = place * positions / places;
        drawn.push_back(first + random.below((place + 1) * positions / places - first));
    }
    return drawn;
}

}  // namespace

/// Of the sums that the source makes, for each filter.
class Fitter::Spreads {
public:
    explicit Spreads(std::int64_t filters) : totals_(filters), squares_(filters) {}

    void add(std::span<const float> sums) {
        for (std::size_t i = 0; i < sums.size(); ++i) {
            totals_[i] += sums[i];
            squares_[i] += static_cast<double>(sums[i]) * sums[i];
        }
        ++count_;
    }

    std::vector<double> finish(bool centred) {
        for (std::size_t i = 0; i < squares_.size(); ++i)
            squares_[i] = squares_[i] / count_ - (centred ? std::pow(totals_[i] / count_, 2) : 0);
        return std::move(squares_);
    }

private:
    std::vector<double> totals_;
    std::vector<double> squares_;
    double count_ = 0;
};

Fitter::Fitter(RefitJob job, const PruningPlan& plan, Route route, const Graph& source,
               const Graph* model)
    : job_(std::move(job)),
      plan_(plan),
      route_(std::move(route)),
      source_graph_(source),
      source_(job_.device, source, route_.shapes, job_.folder) {
    if (model != nullptr) model_.emplace(job_.device, *model, route_.shapes, job_.folder);
}

void Fitter::make_pass(const Turn& turn, std::int64_t batches,
                       const std::function<void(int)>& visit) {
    // The flows count only this rank's batches.
    const Ranks& ranks = job_.ranks;
    const std::int64_t own = ranks.turns_of(batches);
    const std::int64_t stored = std::min(source_.stored_batches(), own);
    BatchQueue queue(stored, own, [&](std::int64_t round, Batch& batch) {
        job_.samples.fill(round * ranks.count + ranks.rank, batch);
    });
    source_.begin_pass(turn.source, ranks.turns_of(turn.stored_batches));
    if (model_) model_->begin_pass(turn.model, ranks.turns_of(turn.stored_batches));
    for (std::int64_t round = 0; round * ranks.count < batches; ++round) {
        job_.observer.throw_if_stopped();
        if (round < own) {
            const Batch* batch = round < stored ? nullptr : &queue.next();
            source_.run(round, batch);
            if (model_) model_->run(round, batch);
        }
        visit(static_cast<int>(std::min<std::int64_t>(ranks.count, batches - round * ranks.count)));
    }
    source_.end_pass();
    if (model_) model_->end_pass();
}

void Fitter::gather(const Turn& turn, const Node& user, const std::vector<float>& carried,
                    const std::vector<std::int64_t>& drawn, std::vector<float>& rows) const {
    const Tensor& x = (model_ ? *model_ : source_)[user.inputs[0]];
    const Tensor& y = source_[user.outputs[0]];
    const bool mends = !turn.shortcut.empty() && job_.settings.uses(Ingredient::shortcuts);
    const float* exact = mends ? source_[turn.shortcut].values.data() : nullptr;
    const float* actual = mends ? (*model_)[turn.shortcut].values.data() : nullptr;
    const Patches patches(user.op, x.shape);
    const std::int64_t positions = patches.positions();
    const std::int64_t places = std::min(turn.places, positions);
    const Tensor bias = bias_or_zeros(source_graph_, user);
    std::vector<std::vector<float>> inputs(places);
    std::vector<std::vector<float>> wanted(places, std::vector<float>(y.shape[1]));
    std::vector<std::vector<float>> own = wanted;
    for (std::int64_t sample = 0; sample < x.shape[0]; ++sample) {
        for (std::int64_t place = 0; place < places; ++place) {
            const std::int64_t position = drawn[sample * places + place];
            patches.read(x, sample, position, inputs[place]);
            for (std::int64_t filter = 0; filter < y.shape[1]; ++filter) {
                const std::int64_t at = (sample * y.shape[1] + filter) * positions + position;
                float& sum = wanted[place][filter] = y.values[at] - bias.values[filter];
                own[place][filter] = sum;
                if (mends) sum += (exact[at] - actual[at]) * carried[filter];
            }
        }
        if (job_.settings.uses(Ingredient::sample_means)) {
            for (auto* part : {&inputs, &wanted, &own}) shrink_towards_mean(*part);
        }
        for (std::int64_t place = 0; place < places; ++place) {
            for (const auto* part : {&inputs, &wanted, &own})
                rows.insert(rows.end(), (*part)[place].begin(), (*part)[place].end());
        }
    }
}

LayerFit Fitter::fit(const Turn& turn, const Masks& masks) {
    const PlannedLayer& layer = plan_.layers[turn.layer];
    const Node& first = turn.users[0];
    std::vector<double> importance = gains_of(source_graph_, first, layer.outputs);
    const std::vector<float> carried = inverses_of(importance);
    for (double& gain : importance) gain *= gain;

    std::optional<CovarianceSums> sums(std::in_place, job_.device, layer.groups,
                                       layer.outputs / layer.groups, layer.filter_size,
                                       !turn.offset.empty(), job_.ranks);
    Spreads spreads(layer.outputs);
    Random random(turn.layer);
    const std::size_t filters = layer.outputs;
    const std::size_t patch = layer.groups * layer.filter_size;
    std::vector<float> own;
    std::vector<float> received;
    make_pass(turn, turn.batches, [&](int busy) {
        own.clear();
        for (int rank = 0; rank < busy; ++rank) {
            for (const Node& user : turn.users) {
                const std::vector drawn = draw_positions(turn, user, route_.shapes, random);
                if (rank == job_.ranks.rank) gather(turn, user, carried, drawn, own);
            }
        }
        for (int rank = 0; rank < busy; ++rank) {
            std::vector<float>& rows = rank == job_.ranks.rank ? own : received;
            job_.ranks.follow(rows, rank);
            for (std::span rest(rows); !rest.empty(); rest = rest.subspan(patch + 2 * filters)) {
                sums->add(rest.first(patch), rest.subspan(patch, filters));
                spreads.add(rest.subspan(patch + filters, filters));
            }
        }
    });
    Covariance covariance = sums->finish();
    sums.reset();

    const Sampling& sampling = job_.samples.sampling();
    const Shape& output = route_.shapes.at(first.outputs[0]);
    const std::int64_t distinct = sampling.stored * (sampling.varied ? 2 : 1) * output[0] *
                                  plane_size(output) / sampling.batch;
    const Evidence evidence{
        static_cast<double>(std::clamp<std::int64_t>(distinct, 1, covariance.patches)),
        job_.settings.uses(Ingredient::channel_damping)
            ? static_cast<double>(std::min(sampling.stored, turn.batches * sampling.batch))
            : INFINITY,
        layer.taps()};
    return {job_.device, std::move(covariance), source_graph_.constants.at(layer.weight).values,
            std::move(importance), spreads.finish(!turn.offset.empty()), mask_or_live(layer, masks),
            evidence,
            // A solver's number of steps may differ between unlike devices.
            job_.ranks.several() ? unobserved : job_.observer};
}

void Fitter::pass_over(const Turn& turn) {
    make_pass(turn, turn.stored_batches, [](int) {});
}

Mask mask_or_live(const PlannedLayer& layer, const Masks& masks) {
    const auto found = masks.find(layer.weight);
    return found != masks.end() ? found->second : Mask(layer.weights(), 1);
}

void adopt(LayerFit& fit, const Turn& turn, Graph& graph, const RefitSettings& settings) {
    const Node& layer = turn.users[0];
    const std::vector<float>& weights = graph.constants.at(weight_name(layer)).values =
        settings.uses(Ingredient::spread) ? fit.spread_weights() : fit.weights();
    if (turn.offset.empty()) return;
    const bool is_bias = layer.inputs.back() == turn.offset;
    const std::vector<double> biases = fit.biases(weights);
    std::vector<float>& offsets = graph.constants.at(turn.offset).values;
    for (std::size_t i = 0; i < offsets.size(); ++i)
        offsets[i] += static_cast<float>(is_bias ? biases[i] : -biases[i]);
}

}  // namespace espalier
