#include <gtest/gtest.h>
#include <unistd.h>

#include <algorithm>
#include <ctime>

#include "kernels_cpu/device/processor.h"
#include "kernels_cpu/device/thread_pool.h"

namespace espalier {
namespace {

TEST(ThreadPool, RunsEachItemOnceWhetherItsThreadsSpinOrSleep) {
    for (const int threads : {1, 2, 5}) {
        ThreadPool pool(threads, {});
        for (int round = 0; round < 3000; ++round) {
            std::vector<int> visits(round % 23);
            std::vector<int> by_thread(threads);
            pool.run(std::ssize(visits), [&](std::int64_t item, int thread) {
                ++visits[item];
                ++by_thread[thread];
            });
            ASSERT_EQ(std::ranges::count(visits, 1), round % 23);
            if (round % 7 == 0) pool.rest();
        }
    }
}

TEST(ThreadPool, WakesItsThreadsToWorkTogether) {
    ThreadPool pool(3, {});
    std::atomic<int> arrived = 0;
    std::vector<int> threads(3);
    pool.run(3, [&](std::int64_t item, int thread) {
        threads[item] = thread;
        for (++arrived; arrived < 3;) std::this_thread::yield();
    });
    EXPECT_TRUE(std::ranges::is_permutation(threads, std::vector{0, 1, 2}));
}

TEST(ThreadPool, TakesNoProcessorTimeBetweenRuns) {
    ThreadPool pool(3, {});
    pool.run(100, [](std::int64_t, int) {});
    pool.rest();
    const std::clock_t before = std::clock();
    std::this_thread::sleep_for(std::chrono::milliseconds(300));
    EXPECT_LT(std::clock() - before, CLOCKS_PER_SEC / 20);
}

TEST(ThreadPool, AChildOfForkCanLetItGo) {
    auto pool = std::make_unique<ThreadPool>(3, std::vector<int>{});
    pool->run(100, [](std::int64_t, int) {});
    pool->rest();
    const auto let_go = [&] {
        alarm(10);
        pool.reset();
        _exit(0);
    };
    EXPECT_EXIT(let_go(), ::testing::ExitedWithCode(0), "");
}

TEST(BigCores, AreAllWhereNoneDiffersAndNeverTheSmallOnes) {
    EXPECT_EQ(big_cores(std::vector<Core>{{0}, {2}, {3}}), (std::vector{0, 2, 3}));
    EXPECT_EQ(big_cores(std::vector<Core>{{0, 414}, {1, 414}, {4, 1024}, {6, 1002}}),
              (std::vector{4, 6}));
    EXPECT_EQ(big_cores(std::vector<Core>{{0, 414}, {1, 414}}), (std::vector{0, 1}));
}

}  // namespace
}  // namespace espalier
