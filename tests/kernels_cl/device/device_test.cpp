#include "kernels_cl/device/device.h"

#include "base/files.h"
#include "kernels_cl/opencl_engine.h"
#include "tests/support/expect.h"
#include "tests/support/scratch.h"

namespace espalier {
namespace {

const std::vector<DeviceInfo> machine{
    {.index = 0, .name = "Cortex-A76", .platform = "PoCL", .type = DeviceType::cpu},
    {.index = 1, .name = "C66 DSP", .platform = "TI", .type = DeviceType::accelerator},
    {.index = 2, .name = "Mali-G610", .platform = "ARM", .type = DeviceType::gpu}};

TEST(ChooseDevice, PrefersAGpuThenAnAccelerator) {
    EXPECT_EQ(choose_device(machine).index, 2);
    EXPECT_EQ(choose_device({machine[0], machine[1]}).index, 1);
}

TEST(ChooseDevice, TakesAnIndexOrPartOfANameInAnyCase) {
    EXPECT_EQ(choose_device(machine, "1").name, "C66 DSP");
    EXPECT_EQ(choose_device(machine, "mali").index, 2);
    EXPECT_EQ(choose_device(machine, "pocl").index, 0);
    EXPECT_THAT(error_of<DeviceError>([] { choose_device(machine, "6"); }),
                AllOf(HasSubstr("'6'"), HasSubstr("2: Mali-G610")));
}

TEST(Device, RefusesMoreMemoryThanItHasAndReusesWhatIsFreed) {
    DeviceInfo info = choose_device(list_devices());
    info.memory_bytes = 6000;
    info.max_buffer_bytes = 4000;
    OpenClEngine device(info);
    EXPECT_THAT(error_of([&] { device.allocate(1001); }), HasSubstr("a buffer of 4.0 kB"));
    Buffer first = device.allocate(1000);
    EXPECT_THAT(error_of([&] { device.allocate(1000); }),
                AllOf(HasSubstr("at least 8.0 kB"), HasSubstr("has 6.0 kB")));
    first = {};
    EXPECT_EQ(device.allocate(1000).size(), 1000);
}

/// Runs a kernel that stores VALUE, on a freshly opened device. Returns that and the count of
/// compiles.
std::pair<float, int> run_afresh(
    const std::filesystem::path& cache, int value,
    const char* source = "__kernel void put(__global float* y) { *y = VALUE; }") {
    OpenClEngine device(choose_device(list_devices()), cache);
    const Buffer y = device.allocate(1);
    device.bind({"put.cl", {&source, 1}}, "put", Defines{}.set("VALUE", value), {}, {y}).enqueue();
    return {device.read(y)[0], device.programs_compiled()};
}

TEST(ProgramCache, CompilesOnceForEachSourceAndDefines) {
    const ScratchFolder cache;
    EXPECT_EQ(run_afresh(cache.path(), 3), std::pair(3.0F, 1));
    EXPECT_EQ(run_afresh(cache.path(), 3), std::pair(3.0F, 0));
    EXPECT_EQ(run_afresh(cache.path(), 4), std::pair(4.0F, 1));
    EXPECT_EQ(run_afresh(cache.path(), 3, "__kernel void put(__global float* y) { *y = -VALUE; }"),
              std::pair(-3.0F, 1));
}

TEST(ProgramCache, SurvivesDamagedFilesAndAFolderThatCannotBeMade) {
    const ScratchFolder cache;
    run_afresh(cache.path(), 3);
    const auto file = std::filesystem::directory_iterator(cache.path())->path();
    write_file(file, read_file(file).substr(0, 100));
    EXPECT_EQ(run_afresh(cache.path(), 3), std::pair(3.0F, 1));
    EXPECT_EQ(run_afresh(cache.path(), 3), std::pair(3.0F, 0));
    EXPECT_EQ(run_afresh(file / "below-a-file", 3), std::pair(3.0F, 1));
}

TEST(ProgramCache, ReportsTheCompilersLog) {
    EXPECT_THAT(
        error_of<DeviceError>([] { run_afresh({}, 3, "__kernel void put() { misspelt(); }"); }),
        AllOf(HasSubstr("put.cl"), HasSubstr("misspelt")));
}

}  // namespace
}  // namespace espalier
