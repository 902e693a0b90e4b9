// `espalier devices`.

#include "boards/transport/board.h"
#include "kernels_cl/device/discovery.h"
#include "pipeline/commands/on_boards.h"
#include "pipeline/report/json.h"

namespace espalier {

DevicesOutcome devices_command(const DevicesRequest& request, CommandObserver& observer) {
    const Target target = own_runtime_target(request.board);
    const std::string& selector = target.profile.opencl.device;
    DevicesOutcome outcome{runs_in_process(target.profile) ? list_devices()
                                                           : Board(target, observer).devices()};
    try {
        outcome.chosen = choose_device(outcome.devices, selector).index;
    } catch (const DeviceError&) {
        observer.warn(fmt::format("none is the profile's device, '{}'", selector));
    }
    return outcome;
}

std::string json_of(const DevicesOutcome& outcome) {
    return json_text({{"devices", array_of(outcome.devices, [&](const DeviceInfo& device) {
                           return Json{{"index", device.index},
                                       {"name", device.name},
                                       {"platform", device.platform},
                                       {"driver", device.driver},
                                       {"type", device_type_names.of(device.type)},
                                       {"compute_units", device.compute_units},
                                       {"memory_bytes", device.memory_bytes},
                                       {"kernels", kernel_shape_names.of(device.shape)},
                                       {"vector_width", device.vector_width},
                                       {"default", device.index == outcome.chosen}};
                       })}});
}

}  // namespace espalier
