// The threads that share the items of a launch.
#pragma once

#include <sys/types.h>

#include <atomic>
#include <cstdint>
#include <thread>
#include <vector>

namespace espalier {

/// The caller is thread 0. Each thread begins with its own stretch of the items, so a part of the
/// picture stays on one core from layer to layer, and then helps the others. Nobody waits for a
/// thread that has not begun.
class ThreadPool {
public:
    /// The other threads keep to `cores`, unless that is empty.
    ThreadPool(int threads, const std::vector<int>& cores);
    ThreadPool(const ThreadPool&) = delete;
    ThreadPool& operator=(const ThreadPool&) = delete;
    ~ThreadPool();

    /// Calls `work(item, thread)` for each item. It allocates nothing, and `work` must not throw.
    template <class Work>
    void run(std::int64_t items, const Work& work) {
        run(items, &work, [](const void* erased, std::int64_t item, int thread) {
            (*static_cast<const Work*>(erased))(item, thread);
        });
    }

    /// Between launches the threads spin. After this they sleep until the next.
    void rest() { resting_ = true; }

private:
    using Call = void (*)(const void* work, std::int64_t item, int thread);

    struct alignas(64) Stretch {
        std::atomic<std::int32_t> next = 0;
        std::int32_t end = 0;
    };

    void run(std::int64_t items, const void* work, Call call);
    void take_items(int thread);
    void serve(int thread);
    /// Returns the turn, once it is not `last`.
    std::uint32_t await_turn(std::uint32_t last);
    void stop();

    std::vector<Stretch> stretches_;
    const void* work_ = nullptr;
    Call call_ = nullptr;
    /// It rises as a launch opens, to an odd number, and again as that closes.
    alignas(64) std::atomic<std::uint32_t> turn_ = 0;
    std::atomic<bool> resting_ = true;
    std::atomic<bool> stopping_ = false;
    std::atomic<int> sleepers_ = 0;
    /// The other threads that may be looking at the launch.
    alignas(64) std::atomic<int> helping_ = 0;
    /// The process that has the threads.
    pid_t owner_;
    std::vector<std::thread> threads_;
};

}  // namespace espalier
