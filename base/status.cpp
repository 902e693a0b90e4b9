#include "base/status.h"

#include "base/error.h"

namespace espalier {

Failure current_failure() {
    try {
        throw;
    } catch (const CheckFailure& error) {
        return {Status::check_failed, error.what()};
    } catch (const InputError& error) {
        return {Status::bad_input, error.what()};
    } catch (const StorageError& error) {
        return {Status::bad_input, error.what()};
    } catch (const DeviceError& error) {
        return {Status::unavailable, error.what()};
    } catch (const Interrupted& error) {
        return {Status::interrupted, error.what()};
    } catch (const std::bad_alloc&) {
        return {Status::bad_input,
                "the machine is out of memory\n  use a smaller model, batch or data set"};
    } catch (const std::exception& error) {
        return {Status::check_failed,
                fmt::format("{}\n  this is a fault in Espalier; please report it", error.what())};
    }
}

}  // namespace espalier
