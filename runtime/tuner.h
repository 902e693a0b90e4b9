// Searches for each layer's fastest schedule, on the device.
#pragma once

#include "runtime/notify.h"
#include "runtime/session.h"

namespace espalier {

inline constexpr double default_tuning_seconds = 60;

/// With every part that the layer heeds.
ConvSchedule spelled_out(const DeviceInfo& device, const Tunable& layer, ConvSchedule schedule);

/// The schedules one step from one that is spelled out.
std::vector<ConvSchedule> neighbours_of(const DeviceInfo& device, const Tunable& layer,
                                        const ConvSchedule& from);

/// As `least_ms`.
using LaunchTimer = std::function<std::vector<double>(std::span<const Launch>, int rounds)>;

/// Starts from each kernel's default, and climbs through neighbours while there is time. One that
/// fails, or makes other outputs than the default does, is passed over. The default stays unless
/// the best clearly beats it. `hint` is tried early. The layer's inputs must be in place.
ConvSchedule search_schedules(Engine& engine, const LaunchTimer& timer, const Tunable& layer,
                              double seconds, double tolerance,
                              const std::optional<ConvSchedule>& hint = {});

/// By the layer's name.
using LayerSchedules = std::map<std::string, ConvSchedule>;

/// Drops each change unless its layer is clearly faster in the one profile than in the other.
void keep_clear_gains(LayerSchedules& changes, const std::vector<LayerTime>& usual,
                      const std::vector<LayerTime>& changed);

/// For each set of `inputs`. The seconds are shared among the layers by the time that each takes.
/// The winners then meet the defaults in the whole network, which is briefly held twice for that.
/// Every layer's kernels are compared with their default tiles, however few the seconds are.
Tuning tune(Engine& engine, const Graph& graph, const std::vector<std::vector<Tensor>>& inputs,
            double seconds = default_tuning_seconds, bool skip_zeros = true,
            const Notify& notify = quietly);

}  // namespace espalier
