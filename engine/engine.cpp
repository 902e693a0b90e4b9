#include "engine/engine.h"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "base/error.h"
#include "base/files.h"

namespace espalier {

Buffer Engine::allocate(std::int64_t size, Element element) {
    if (size == 0) return {.element = element};
    const std::int64_t bytes = size * bytes_of(element);
    const auto refuse = [&](const std::string& need) {
        throw InputError(
            "too little device memory: this needs {}\n  use a smaller batch or input, or another "
            "--device",
            need);
    };
    if (bytes > info_.max_buffer_bytes) {
        refuse(fmt::format("a buffer of {}, and {} allows {}", format_bytes(bytes), info_.name,
                           format_bytes(info_.max_buffer_bytes)));
    }
    if (*allocated_bytes_ + bytes > info_.memory_bytes) {
        refuse(fmt::format("at least {}, and {} has {}", format_bytes(*allocated_bytes_ + bytes),
                           info_.name, format_bytes(info_.memory_bytes)));
    }
    std::shared_ptr<void> owner = allocate_bytes(bytes);
    void* memory = owner.get();
    // A weak pointer keeps the deleter, so that must let go of the owner itself.
    auto release = [owner = std::move(owner), total = allocated_bytes_, bytes](void*) mutable {
        owner.reset();
        *total -= bytes;
    };
    peak_bytes_ = std::max(peak_bytes_, *allocated_bytes_ += bytes);
    return {{memory, std::move(release)}, element, bytes};
}

std::int64_t Engine::take_peak_bytes() {
    return std::exchange(peak_bytes_, *allocated_bytes_);
}

Buffer Engine::slice(const Buffer& whole, std::int64_t offset, std::int64_t size) {
    check_holds(whole, whole.element, offset + size);
    const std::int64_t each = bytes_of(whole.element);
    return {slice_bytes(whole, offset * each, size * each), whole.element, size * each};
}

Buffer Engine::workspace(std::int64_t size, Workspace which, Element element) {
    auto& [largest, bytes] = workspaces_[which];
    Buffer buffer{largest.lock(), element, bytes};
    if (!buffer || bytes < size * bytes_of(element)) {
        buffer = allocate(size, element);
        largest = buffer.memory;
        bytes = buffer.bytes;
    }
    return buffer.as(size, element);
}

void Engine::check_holds(const Buffer& buffer, Element element, std::int64_t count) {
    if (buffer.element != element) throw std::logic_error("a buffer has another type of element");
    if (buffer.size() < count) throw std::logic_error("a buffer is too small");
}

}  // namespace espalier
