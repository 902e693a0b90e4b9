// The keys of a config that come from the network.
#pragma once

#include "formats/caffe/translation.h"
#include "pipeline/convert/config_text.h"
#include "pipeline/convert/paths.h"
#include "trainer/settings.h"

namespace espalier {

inline constexpr std::string_view data_placeholder = "PATH/TO/DATA";

/// The part of a network that is to be trained, and how.
struct TrainedPart {
    /// Empty if they are the network's own.
    std::vector<std::string> outputs;
    Loss loss = Loss::match;
    /// Sentences that say why it is cut, and why the loss is `match`; empty if it is not.
    std::string cut_reason;
    std::string loss_reason;
};

TrainedPart choose_trained_part(const caffe_format::Network& network);

/// Each `write_` function adds lines at the current indent.
struct NetworkKeys {
    const caffe_format::Network& network;
    const caffe_format::Translation& translation;
    const TrainedPart& part;
    ConfigText& config;

    /// The data layer that feeds the first input.
    const caffe_format::Layer& source() const;

    void write_data(const DatabasePaths& databases) const;
    void write_batch_and_loss() const;
    void write_freeze() const;
    void write_multipliers() const;
};

}  // namespace espalier
