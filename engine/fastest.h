// Chooses among launches by measurement.
#pragma once

#include "engine/engine.h"

namespace espalier {

/// Each launch's least time on the device, since other work can only add to a time. They take
/// turns, so that a busy spell falls on all alike.
std::vector<double> least_ms(Engine& engine, std::span<const Launch> launches, int rounds);

/// The index of the least time. The first is the usual choice, and since times are noisy it stays
/// unless it takes over `margin` times as long as another.
std::size_t clear_winner(std::vector<double> ms, double margin);

}  // namespace espalier
