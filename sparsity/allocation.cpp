#include "sparsity/allocation.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <optional>
#include <tuple>

namespace espalier {

std::vector<LayerOption> filled_in(const std::vector<LayerOption>& options, double spacing) {
    std::vector<LayerOption> all;
    for (std::size_t i = 0; i < options.size(); ++i) {
        const LayerOption& from = options[i];
        all.push_back(from);
        if (i + 1 == options.size()) break;
        const LayerOption& to = options[i + 1];
        const std::int64_t parts = std::llround((to.target - from.target) / spacing);
        for (std::int64_t part = 1; part < parts; ++part) {
            const double share = static_cast<double>(part) / static_cast<double>(parts);
            const double root = std::lerp(std::sqrt(from.loss), std::sqrt(to.loss), share);
            all.push_back(
                {std::round(std::lerp(from.target, to.target, share) / spacing) / (1 / spacing),
                 std::lerp(from.gain_ms, to.gain_ms, share), root * root});
        }
    }
    return all;
}

std::vector<LayerOption> least_loss(const std::vector<std::vector<LayerOption>>& layers,
                                    double gain_ms) {
    constexpr std::int64_t whole = 1000;
    constexpr double unreached = std::numeric_limits<double>::infinity();
    struct Way {
        double loss = unreached;
        std::size_t option = 0;
        std::int64_t from = 0;
    };
    // ways[i][g] is the best choice for the first i layers that gains g thousandths of what is
    // asked.
    std::vector ways(layers.size() + 1, std::vector<Way>(whole + 1));
    ways[0][gain_ms > 0 ? 0 : whole].loss = 0;
    for (std::size_t i = 0; i < layers.size(); ++i) {
        for (std::size_t k = 0; k < layers[i].size(); ++k) {
            const LayerOption& option = layers[i][k];
            const std::int64_t gain =
                gain_ms > 0 ? std::llround(std::min(option.gain_ms / gain_ms, 1.0) * whole) : 0;
            for (std::int64_t from = 0; from <= whole; ++from) {
                Way& way = ways[i + 1][std::min(from + gain, whole)];
                const double loss = ways[i][from].loss + option.loss;
                if (loss < way.loss) way = {loss, k, from};
            }
        }
    }
    std::int64_t gained = whole;
    while (gained > 0 && ways.back()[gained].loss == unreached) --gained;
    std::vector<LayerOption> chosen(layers.size());
    for (std::size_t i = layers.size(); i-- > 0;) {
        const Way& way = ways[i + 1][gained];
        chosen[i] = layers[i][way.option];
        gained = way.from;
    }
    return chosen;
}

std::vector<double> cheapest_shares(const std::vector<SizedLayer>& layers, double target) {
    constexpr double spacing = 0.01;
    std::vector<std::vector<LayerOption>> options;
    std::vector<double> shares;
    double lacking = 0;
    for (const SizedLayer& layer : layers) {
        options.push_back(filled_in(layer.options, spacing));
        shares.push_back(layer.options[0].target);
        lacking += (target - shares.back()) * static_cast<double>(layer.weights);
    }
    // Each round takes the move, of any length, that costs least for each zero that it adds.
    std::vector<std::size_t> reached(layers.size());
    while (lacking > 0) {
        std::optional<std::tuple<double, std::size_t, std::size_t>> best;
        for (std::size_t i = 0; i < layers.size(); ++i) {
            const LayerOption& from = options[i][reached[i]];
            for (std::size_t k = reached[i] + 1; k < options[i].size(); ++k) {
                const double zeros =
                    (options[i][k].target - from.target) * static_cast<double>(layers[i].weights);
                const std::tuple move((options[i][k].loss - from.loss) / zeros, i, k);
                if (zeros > 0) best = std::min(move, best.value_or(move));
            }
        }
        if (!best) break;
        const auto [cost, i, k] = *best;
        const auto weights = static_cast<double>(layers[i].weights);
        const double zeros = (options[i][k].target - shares[i]) * weights;
        shares[i] = zeros > lacking ? shares[i] + lacking / weights : options[i][k].target;
        lacking -= zeros;
        reached[i] = k;
    }
    return shares;
}

}  // namespace espalier
