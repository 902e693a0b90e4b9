#include "kernels_cpu/device/cpu.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "base/large_pages.h"
#include "base/stopwatch.h"
#include "engine/fastest.h"

namespace espalier {
namespace {

/// Handing an item to another core costs about as much as going over this many elements.
constexpr std::int64_t least_item_elements = 8192;
/// A thread that is held up can then give some away.
constexpr std::int64_t items_a_thread = 4;

/// Empty where the threads may go anywhere.
std::vector<int> cores_for(std::int64_t threads) {
    const std::vector<Core> all = allowed_cores();
    std::vector<int> big = big_cores(all);
    if (big.size() == all.size() || threads > std::ssize(big)) big.clear();
    return big;
}

}  // namespace

Cpu::Cpu(int threads, InstructionSet set)
    : Engine(describe_processor(threads, set)),
      set_(set),
      pool_(static_cast<int>(info().compute_units), cores_for(info().compute_units)),
      scratch_(info().compute_units) {}

std::int64_t Cpu::piece_of(std::int64_t count, std::int64_t size) const {
    const std::int64_t threads = info().compute_units;
    const std::int64_t items = std::clamp<std::int64_t>(count * size / least_item_elements, 1,
                                                        threads > 1 ? threads * items_a_thread : 1);
    return std::max<std::int64_t>(
        1, divide_up(count, items > threads ? items / threads * threads : items));
}

void Cpu::reserve_scratch(std::int64_t floats) {
    if (scratch_[0].size() >= floats) return;
    std::vector<Buffer> larger(scratch_.size());
    for (Buffer& own : larger) own = allocate(floats);
    // Lanes that nobody reads are summed too.
    for (const Buffer& own : larger) std::memset(own.memory.get(), 0, own.bytes);
    scratch_ = std::move(larger);
}

bool Cpu::borrow(const Buffer& buffer, const float* host) {
    if (loan_count_ == loans_.size()) return false;
    loans_[loan_count_++] = {reinterpret_cast<std::uintptr_t>(buffer.memory.get()),
                             static_cast<std::uintptr_t>(buffer.bytes),
                             reinterpret_cast<std::byte*>(const_cast<float*>(host))};
    return true;
}

std::vector<Interval> Cpu::profile(std::span<const Launch> launches) {
    std::vector<Interval> intervals(launches.size());
    const Stopwatch watch;
    for (std::size_t i = 0; i < launches.size(); ++i) {
        intervals[i].start_ms = i == 0 ? 0 : watch.milliseconds();
        launches[i].enqueue();
        intervals[i].ms = watch.milliseconds() - intervals[i].start_ms;
    }
    wait();
    return intervals;
}

double Cpu::measure_peak_gflops() {
    constexpr std::int64_t steps = 1 << 15;
    const std::int64_t items = 16 * info().compute_units;
    std::atomic<simd::Index> each = 0;
    const Launch chains = bind("peak", items, 256, {}, [&](std::int64_t, float* scratch) {
        each = kernels().peak(steps, scratch);
    });
    const double ms = least_ms(*this, {&chains, 1}, 20)[0];
    return 2e-6 * static_cast<double>(items * each) / ms;
}

std::shared_ptr<void> Cpu::allocate_bytes(std::int64_t bytes) {
    const std::int64_t alignment =
        bytes >= large_page_bytes ? large_page_bytes : info().alignment_bytes;
    void* memory = nullptr;
    if (posix_memalign(&memory, alignment, bytes) != 0) throw std::bad_alloc();
    ask_for_large_pages(memory, bytes);
    return {memory, std::free};
}

std::shared_ptr<void> Cpu::slice_bytes(const Buffer& whole, std::int64_t offset, std::int64_t) {
    return {whole.memory, static_cast<std::byte*>(whole.memory.get()) + offset};
}

void Cpu::copy_bytes(std::span<const std::byte> from, void* to) {
    const auto size = std::ssize(from);
    const std::int64_t piece = round_up(piece_of(size / 16 + 1, 1) * 16, 64);
    pool_.run(divide_up(size, piece), [&](std::int64_t item, int) {
        std::memcpy(static_cast<std::byte*>(to) + item * piece, &from[item * piece],
                    std::min(piece, size - item * piece));
    });
}

void Cpu::write_bytes(const Buffer& buffer, std::span<const std::byte> bytes, Copying when) {
    if (when == Copying::queued) return copy_bytes(bytes, buffer.memory.get());
    std::memcpy(buffer.memory.get(), bytes.data(), bytes.size());
}

void Cpu::read_bytes(const Buffer& buffer, std::span<std::byte> bytes) {
    const std::byte* from = now(static_cast<const std::byte*>(buffer.memory.get()));
    if (from != bytes.data()) copy_bytes({from, bytes.size()}, bytes.data());
    wait();
}

}  // namespace espalier
