// libFuzzer's way in, shared by all targets.
#include "base/error.h"
#include "fuzz/target.h"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer chose the name.
extern "C" int LLVMFuzzerTestOneInput(const unsigned char* data, std::size_t size) {
    try {
        espalier::fuzz({reinterpret_cast<const char*>(data), size});
    } catch (const espalier::InputError&) {
        // A refusal is a right answer.
    }
    return 0;
}
