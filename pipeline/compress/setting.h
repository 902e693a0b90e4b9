// What a search starts from: the model, its board, and the data in three parts.
//
// Trials are fitted on the training split, and compared on half of the test split. Only the verdict
// sees the other half. Training samples would not serve for either: the source may know them by
// heart.
#pragma once

#include "pipeline/report/search_report.h"
#include "pipeline/run/plan.h"

namespace espalier {

/// Gives `config` a test split if its data has none, and sets samples aside for the search. Throws
/// InputError if there are too few.
Config with_three_splits(Config config);

/// A trial's config, made to score on the samples that it sets aside.
Config scored_on_set_aside(Config config);

struct SearchSetting {
    /// `given` has its three splits, one board and no stages. Throws InputError, also for samples
    /// that cannot be what the model is for.
    SearchSetting(Config given, bool mirrors);

    /// With its int8 in a form that the board takes.
    Config config;
    /// Its `test` has the search's samples.
    RunPlan plan;
    /// The verdict's.
    Dataset test;

    /// Unless the user has said that a mirrored sample would be wrong.
    bool may_mirror;

    RefitSettings refit_on(std::optional<std::int64_t> samples) const {
        return {samples,
                may_mirror ? std::vector<Ingredient>{} : std::vector{Ingredient::variation}};
    }
    const Target& board() const { return plan.boards.at(0); }
    bool has_labels() const { return test.target_kind() != TargetKind::none; }
    bool takes_caffe() const { return board().profile.reads.format == ModelFormat::caffe; }
    bool may_round() const { return config.exported.quantizes() && !takes_caffe(); }
};

}  // namespace espalier
