#include "data/samples/split_rows.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/error.h"
#include "base/random.h"

namespace espalier {
namespace {

constexpr double default_test_fraction = 0.1;

/// Sets the draw apart from the seed's other uses.
constexpr std::uint64_t split_purpose = 0x5b117;

std::int64_t count_test_samples(std::int64_t count, const DataSettings& settings) {
    if (count < 2) {
        throw InputError(
            "has one sample and no test split\n  training and test need at least one each");
    }
    if (settings.test_last && settings.test_fraction) {
        throw InputError("data.test_last and data.test_fraction are both set\n  remove one");
    }
    if (settings.test_last) {
        if (*settings.test_last >= 1 && *settings.test_last < count) return *settings.test_last;
        throw InputError("has {} samples, and data.test_last is {}\n  set it between 1 and {}",
                         count, *settings.test_last, count - 1);
    }
    const double fraction = settings.test_fraction.value_or(default_test_fraction);
    if (!(fraction > 0 && fraction < 1)) {
        throw InputError("data.test_fraction is {}\n  set it above 0 and below 1", fraction);
    }
    return std::clamp<std::int64_t>(std::llround(fraction * count), 1, count - 1);
}

/// The last `count` of `rows` or else the others, in rising order.
std::vector<std::int64_t> one_side(std::vector<std::int64_t> rows, std::int64_t count, bool last) {
    rows.erase(last ? rows.begin() : rows.end() - count, last ? rows.end() - count : rows.end());
    std::ranges::sort(rows);
    return rows;
}

std::vector<std::int64_t> train_or_test_rows(std::int64_t count, bool own,
                                             const DataSettings& settings,
                                             const DataRequest& request) {
    std::vector<std::int64_t> rows = all_rows(count);
    if (own) {
        if (!settings.test_last && !settings.test_fraction) return rows;
        throw InputError("{}: has a test split of its own\n  remove data.{}",
                         settings.path.string(),
                         settings.test_last ? "test_last" : "test_fraction");
    }
    const std::int64_t tested =
        at_place(settings.path.string(), [&] { return count_test_samples(count, settings); });
    if (!settings.test_last) Random(request.seed).branch(split_purpose).shuffle(rows);
    return one_side(std::move(rows), tested, request.split == Split::test);
}

}  // namespace

std::vector<std::int64_t> all_rows(std::int64_t count) {
    std::vector<std::int64_t> rows(count);
    std::iota(rows.begin(), rows.end(), 0);
    return rows;
}

std::vector<std::int64_t> split_rows(std::int64_t count, bool own, const DataSettings& settings,
                                     const DataRequest& request) {
    std::vector<std::int64_t> rows = train_or_test_rows(count, own, settings, request);
    const bool sets_aside = settings.set_aside && request.split == Split::test;
    if (!settings.validation && !sets_aside) return rows;
    const std::int64_t size = std::ssize(rows);
    if (size < 2) {
        throw InputError("{}: has one {} sample, and none to hold out\n  {}",
                         settings.path.string(), sets_aside ? "test" : "training",
                         sets_aside ? "add some more" : "remove data.validation");
    }
    // With no seed in it, runs with the same split hold out the same samples.
    Random(split_purpose).shuffle(rows);
    const double share = sets_aside ? *settings.set_aside : *settings.validation;
    return one_side(std::move(rows),
                    std::clamp<std::int64_t>(std::llround(share * size), 1, size - 1),
                    sets_aside ? settings.scores_set_aside : request.held_out);
}

}  // namespace espalier
