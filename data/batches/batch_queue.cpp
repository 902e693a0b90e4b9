#include "data/batches/batch_queue.h"

#include <stdexcept>

namespace espalier {

BatchQueue::BatchQueue(std::int64_t first, std::int64_t end,
                       std::function<void(std::int64_t, Batch&)> make)
    : count_(end - first), thread_(&BatchQueue::work, this, first, std::move(make)) {}

BatchQueue::~BatchQueue() {
    {
        const std::lock_guard lock(mutex_);
        closing_ = true;
    }
    changed_.notify_all();
    thread_.join();
}

const Batch& BatchQueue::next() {
    std::unique_lock lock(mutex_);
    if (taken_ >= count_) throw std::out_of_range("the queue has no more batches");
    changed_.wait(lock, [&] { return made_ > taken_ || failure_; });
    if (made_ == taken_) std::rethrow_exception(failure_);
    const Batch& batch = slots_[taken_++ % slots_.size()];
    changed_.notify_all();
    return batch;
}

void BatchQueue::work(std::int64_t first, const std::function<void(std::int64_t, Batch&)>& make) {
    std::unique_lock lock(mutex_);
    while (made_ < count_ && !failure_) {
        changed_.wait(lock, [&] { return closing_ || made_ - taken_ < std::ssize(slots_) - 1; });
        if (closing_) return;
        lock.unlock();
        try {
            make(first + made_, slots_[made_ % slots_.size()]);
            lock.lock();
            ++made_;
        } catch (...) {
            lock.lock();
            failure_ = std::current_exception();
        }
        changed_.notify_all();
    }
}

}  // namespace espalier
