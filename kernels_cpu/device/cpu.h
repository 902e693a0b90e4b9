// The processor as an engine's device: memory, threads and kernels. A launch runs as it is queued.
#pragma once

#include <array>

#include "base/arithmetic.h"
#include "engine/engine.h"
#include "kernels_cpu/device/processor.h"
#include "kernels_cpu/device/thread_pool.h"

namespace espalier {

/// Null if the buffer is empty. Throws std::logic_error if it holds something else.
template <class Value = float>
Value* data_of(const Buffer& buffer) {
    if (buffer && buffer.element != element_of(Value{}))
        throw std::logic_error("a buffer has another type of element");
    return static_cast<Value*>(buffer.memory.get());
}

/// Words of four bytes, or integers, as the kernels take them.
inline float* words_of(const Buffer& buffer) {
    return static_cast<float*>(buffer.memory.get());
}

class Cpu : public Engine {
public:
    /// As `describe_processor` takes them.
    explicit Cpu(int threads = 0, InstructionSet set = default_instruction_set());

    const simd::Kernels& kernels() const { return *set_.kernels; }
    const simd::IntegerKernels& integer_kernels() const { return *set_.integers; }

    /// A launch that calls `work(item, scratch)` for each item, and keeps the buffers that are
    /// `held`. The scratch memory is the thread's own, and has room for that many floats.
    template <class Work>
    Launch bind(std::string name, std::int64_t items, std::int64_t scratch_floats,
                std::vector<Buffer> held, Work work) {
        reserve_scratch(scratch_floats);
        return {std::move(name), [this, items, held = std::move(held), work = std::move(work)] {
                    pool_.run(items, [&](std::int64_t item, int thread) {
                        work(item, static_cast<float*>(scratch_[thread].memory.get()));
                    });
                }};
    }

    /// The same, for `work(first, end, scratch)` on pieces of `count` things of `size` elements.
    template <class Work>
    Launch bind_pieces(std::string name, std::int64_t count, std::int64_t size,
                       std::int64_t scratch_floats, std::vector<Buffer> held, Work work) {
        const std::int64_t piece = piece_of(count, size);
        return bind(std::move(name), divide_up(count, piece), scratch_floats, std::move(held),
                    [=, work = std::move(work)](std::int64_t item, float* scratch) {
                        work(item * piece, std::min(count, (item + 1) * piece), scratch);
                    });
    }

    /// How many such things an item should take.
    std::int64_t piece_of(std::int64_t count, std::int64_t size) const;

    bool borrow(const Buffer& buffer, const float* host) override;
    void give_back() override { loan_count_ = 0; }

    /// Where part of an activation is while a launch runs: it may be in borrowed memory.
    template <class Value>
    Value* now(Value* bound) const {
        for (const Loan& loan : std::span(loans_.data(), loan_count_)) {
            const std::uintptr_t offset = reinterpret_cast<std::uintptr_t>(bound) - loan.own;
            if (offset < loan.bytes) return reinterpret_cast<Value*>(loan.host + offset);
        }
        return bound;
    }

    void wait() override { pool_.rest(); }
    std::vector<Interval> profile(std::span<const Launch> launches) override;

    /// The best of several short runs. A multiply-add counts as two.
    double measure_peak_gflops();

private:
    struct Loan {
        std::uintptr_t own, bytes;
        std::byte* host;
    };

    std::shared_ptr<void> allocate_bytes(std::int64_t bytes) override;
    std::shared_ptr<void> slice_bytes(const Buffer& whole, std::int64_t offset,
                                      std::int64_t bytes) override;
    void write_bytes(const Buffer& buffer, std::span<const std::byte> bytes, Copying when) override;
    void read_bytes(const Buffer& buffer, std::span<std::byte> bytes) override;

    void copy_bytes(std::span<const std::byte> from, void* to);
    void reserve_scratch(std::int64_t floats);

    InstructionSet set_;
    ThreadPool pool_;
    std::vector<Buffer> scratch_;
    std::array<Loan, 8> loans_{};
    std::size_t loan_count_ = 0;
};

}  // namespace espalier
