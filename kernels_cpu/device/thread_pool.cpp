#include "kernels_cpu/device/thread_pool.h"

#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <chrono>
#include <climits>
#include <csignal>

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

#include "base/error.h"

namespace espalier {
namespace {

/// Longer than a thread waits for another to end its last item. It bounds the spinning of a caller
/// that never says that it is done.
constexpr std::chrono::milliseconds longest_spin{2};

/// Now and then it gives the core to any thread that is waiting for it.
void relax(unsigned spins) {
    if (spins % 128 == 0) return std::this_thread::yield();
#if defined(__x86_64__)
    _mm_pause();
#elif defined(__aarch64__)
    asm volatile("yield");
#endif
}

// A condition variable would do, but a child of `fork` could not destroy one that had waiters.
void sleep_while_it_is(std::atomic<std::uint32_t>& word, std::uint32_t value) {
    syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, value, nullptr);
}
void wake_all(std::atomic<std::uint32_t>& word) {
    syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, INT_MAX);
}

/// On x86, arithmetic on a denormal can take a hundred times as long.
class DenormalsFlushed {
#if defined(__x86_64__)
public:
    DenormalsFlushed() {
        _mm_setcsr(0x9FC0);
    }  // The default, with inputs and results flushed.
    DenormalsFlushed(const DenormalsFlushed&) = delete;
    DenormalsFlushed& operator=(const DenormalsFlushed&) = delete;
    ~DenormalsFlushed() {
        _mm_setcsr(earlier_);
    }

private:
    unsigned earlier_ = _mm_getcsr();
#endif
};

/// A thread that starts meanwhile takes none of the application's signals, but for its own faults.
class SignalsBlocked {
public:
    SignalsBlocked() {
        sigset_t all;
        sigfillset(&all);
        for (const int fault : {SIGSEGV, SIGBUS, SIGILL, SIGFPE}) sigdelset(&all, fault);
        pthread_sigmask(SIG_BLOCK, &all, &earlier_);
    }
    SignalsBlocked(const SignalsBlocked&) = delete;
    SignalsBlocked& operator=(const SignalsBlocked&) = delete;
    ~SignalsBlocked() { pthread_sigmask(SIG_SETMASK, &earlier_, nullptr); }

private:
    sigset_t earlier_{};
};

}  // namespace

ThreadPool::ThreadPool(int threads, const std::vector<int>& cores)
    : stretches_(threads), owner_(getpid()) {
    cpu_set_t allowed;
    CPU_ZERO(&allowed);
    for (const int core : cores) CPU_SET(core, &allowed);
    const SignalsBlocked blocked;
    try {
        for (int thread = 1; thread < threads; ++thread) {
            threads_.emplace_back([this, thread, allowed] {
                if (CPU_COUNT(&allowed) > 0) sched_setaffinity(0, sizeof(allowed), &allowed);
                serve(thread);
            });
        }
    } catch (const std::system_error& error) {
        stop();
        throw DeviceError("cannot start {} threads: {}\n  ask for fewer", threads, error.what());
    }
}

ThreadPool::~ThreadPool() {
    stop();
}

void ThreadPool::stop() {
    if (getpid() != owner_) {
        // A child of `fork` has only their handles, which it may neither join nor destroy.
        static_cast<void>(new std::vector<std::thread>(std::move(threads_)));
        return;
    }
    stopping_ = true;
    turn_ += 2;
    wake_all(turn_);
    for (std::thread& thread : threads_) thread.join();
}

void ThreadPool::run(std::int64_t items, const void* work, Call call) {
    [[maybe_unused]] const DenormalsFlushed flushed;
    if (items == 1 || threads_.empty()) {
        for (std::int64_t item = 0; item < items; ++item) call(work, item, 0);
        return;
    }
    work_ = work;
    call_ = call;
    const auto threads = std::ssize(stretches_);
    for (std::int64_t i = 0; i < threads; ++i) {
        stretches_[i].next.store(static_cast<std::int32_t>((items * i + threads - 1) / threads),
                                 std::memory_order_relaxed);
        stretches_[i].end = static_cast<std::int32_t>((items * (i + 1) + threads - 1) / threads);
    }
    resting_.store(false, std::memory_order_relaxed);
    ++turn_;
    if (sleepers_ > 0) wake_all(turn_);
    take_items(0);
    ++turn_;
    for (unsigned spins = 1; helping_ > 0; ++spins) relax(spins);
}

void ThreadPool::take_items(int thread) {
    for (std::size_t i = 0; i < stretches_.size(); ++i) {
        Stretch& stretch = stretches_[(thread + i) % stretches_.size()];
        for (std::int32_t item = stretch.next++; item < stretch.end; item = stretch.next++)
            call_(work_, item, thread);
    }
}

std::uint32_t ThreadPool::await_turn(std::uint32_t last) {
    const auto limit = std::chrono::steady_clock::now() + longest_spin;
    for (unsigned spins = 1; turn_ == last; ++spins) {
        relax(spins);
        if (!resting_ && (spins % 64 != 0 || std::chrono::steady_clock::now() < limit)) continue;
        ++sleepers_;
        sleep_while_it_is(turn_, last);
        --sleepers_;
    }
    return turn_;
}

void ThreadPool::serve(int thread) {
    [[maybe_unused]] const DenormalsFlushed flushed;
    for (std::uint32_t turn = await_turn(0); !stopping_; turn = await_turn(turn)) {
        if (turn % 2 == 0) continue;
        // Either the caller sees this count, or this thread sees that the launch has closed.
        ++helping_;
        if (turn_ == turn) take_items(thread);
        --helping_;
    }
}

}  // namespace espalier
