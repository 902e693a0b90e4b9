// `espalier devices`.

#include "boards/transport/board.h"
#include "pipeline/commands/on_boards.h"
#include "pipeline/report/json.h"
#include "runtime/open_engine.h"

namespace espalier {

DevicesOutcome devices_command(const DevicesRequest& request, CommandObserver& observer) {
    const Target target = own_runtime_target(request.board);
    const EngineChoice choice = target.profile.engine_choice();
    DevicesOutcome outcome{runs_in_process(target.profile) ? every_device(choice.threads)
                                                           : Board(target, observer).devices()};
    try {
        outcome.chosen = chosen_device(outcome.devices, choice).index;
    } catch (const DeviceError& error) {
        observer.warn(error.what());
    }
    return outcome;
}

std::string json_of(const DevicesOutcome& outcome) {
    return json_text({{"devices", array_of(outcome.devices, [&](const DeviceInfo& device) {
                           return Json{{"index", is_native(device) ? Json() : Json(device.index)},
                                       {"engine", engine_names.of(engine_of(device))},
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
