#include <cmath>
#include <csignal>

#include "base/files.h"
#include "boards/runner/driver_crash.h"
#include "boards/transport/printed_times.h"
#include "boards/transport/vendor.h"
#include "boards/tuning_store.h"
#include "boards/verdict/verdict.h"
#include "graph/builder.h"
#include "tests/support/devices.h"
#include "tests/support/expect.h"
#include "tests/support/scratch.h"

namespace espalier {
namespace {

Measurement measurement_of(const std::vector<double>& samples) {
    return {.device = DeviceInfo{.name = "DSP"},
            .model_bytes = 1000,
            .shapes = {{{1, 7}, {.latency = latency_of(samples)}}},
            .memory_bytes = 5000};
}

TEST(Verdict, EachLimitHoldsAtItsValueAndFailsJustBelow) {
    std::vector<double> samples(95, 8);
    samples.insert(samples.begin() + 50, 5, 100);
    const auto failures = [&](const Limits& limits) {
        return judge(measurement_of(samples), {{.limits = limits}}).failures();
    };
    EXPECT_THAT(failures({8, 5000, 1000}), ElementsAre());
    EXPECT_THAT(failures({7.99, 4999, 999}),
                ElementsAre(HasSubstr("p95 is 8.000"), HasSubstr("memory"), HasSubstr("file")));
}

TEST(Verdict, OnlyARealDeviceCanMeetABudget) {
    const Target real{{.limits = {1e9}}};
    Measurement simulated = measurement_of({1});
    simulated.device->platform = "Oclgrind";
    Measurement bare = measurement_of({1});
    bare.engine = EngineKind::reference;
    bare.device.reset();
    EXPECT_THAT(judge(simulated, real).failures(), ElementsAre(HasSubstr("simulated")));
    EXPECT_THAT(judge(bare, real).failures(), ElementsAre(HasSubstr("without OpenCL")));
    EXPECT_THAT(
        judge(measurement_of({1}), {{.transport = Transport::qemu, .limits = {1e9}}}).failures(),
        ElementsAre(HasSubstr("emulated")));
}

TEST(Verdict, ARegressionMustBeBeyondTheToleranceAndTheBaselinesSpread) {
    const auto passes = [](double ms, double old_p95, const char* device = "DSP") {
        const Baseline baseline{"old.json", device, {{{1, 7}, {.p50_ms = 10, .p95_ms = old_p95}}}};
        return judge(measurement_of({ms}), {}, baseline).failures().empty();
    };
    EXPECT_TRUE(passes(10.9, 10.1));
    EXPECT_FALSE(passes(11.1, 10.1));
    EXPECT_TRUE(passes(12.9, 13));
    EXPECT_FALSE(passes(13.1, 13));
    EXPECT_FALSE(passes(1, 13, "GPU"));
}

TEST(Verdict, DriftIsReportedWithTheTemperature) {
    std::vector<double> samples(30, 10);
    samples.resize(60, 15);
    Measurement measured = measurement_of(samples);
    measured.shapes[0].before.celsius = 55;
    measured.shapes[0].after.celsius = 84;
    EXPECT_THAT(judge(measured, {}).warnings,
                ElementsAre(AllOf(HasSubstr("50% more"), HasSubstr("55 C to 84 C"))));
}

TEST(Measure, FindsOutputsThatAreNotTheExpectedOnesOnBothEngines) {
    const Graph graph = GraphBuilder({1, 7}, 1).linear("linear", 5).finish();
    Pack pack{graph, {make_test_case(graph, {{4, 7}})}};
    for (const std::size_t failures : {0, 1}) {
        EXPECT_EQ(
            judge(measure_on(test_device(KernelShape::vector), pack, {.count = {1}}).model, {})
                .failures()
                .size(),
            failures);
        EXPECT_EQ(judge(check_without_device(pack, ""), {}).failures().size(), failures);
        pack.graph.constants.at("linear.bias").values[2] += 0.01F;
    }
}

TEST(Sensors, AreTheHighestOfEachKind) {
    const ScratchFolder sysfs;
    EXPECT_FALSE(read_sensors(sysfs.path()).celsius);
    for (const auto& [file, text] : std::map<std::filesystem::path, std::string>{
             {"class/thermal/thermal_zone0/temp", "41500\n"},
             {"class/thermal/thermal_zone1/temp", "62500\n"},
             {"class/thermal/thermal_zone2/temp", "busy"},
             {"devices/system/cpu/cpufreq/policy4/scaling_cur_freq", "2256000\n"},
             {"class/devfreq/fb000000.gpu/cur_freq", "300000000\n"},
             {"class/devfreq/dmc/cur_freq", "2112000000\n"}}) {
        make_folder(sysfs.path() / file.parent_path());
        sysfs.write(file, text);
    }
    const Sensors sensors = read_sensors(sysfs.path());
    EXPECT_EQ(sensors.celsius, 62.5);
    EXPECT_EQ(sensors.cpu_mhz, 2256);
    EXPECT_EQ(sensors.gpu_mhz, 300);
}

TEST(Report, AnInfiniteErrorStillFails) {
    Measurement measured = measurement_of({1});
    measured.shapes[0].timing.error = INFINITY;
    const Measurement back = find_report(format_report({measured})).value().measurement.value();
    EXPECT_THAT(judge(back, {}).failures(), ElementsAre(HasSubstr("by inf")));
}

TEST(TuningStore, MergesDevicesAndPassesOverDamage) {
    const ScratchFolder cache;
    const TunedKernel dsp{"DSP", "conv", {1, 2}, {ConvKernel::sparse}};
    TunedKernel gpu{"GPU", "conv", {1, 2}, {ConvKernel::sparse}};
    remember_tuning("model", {dsp, gpu}, cache.path());
    gpu.schedule = {ConvKernel::dense, Tile{4, 2}, WorkGroup{32, 8}};
    remember_tuning("model", {gpu}, cache.path());
    EXPECT_EQ(remembered_tuning("model", cache.path()), (Tuning{dsp, gpu}));
    EXPECT_EQ(remembered_tuning("another", cache.path()), Tuning{});
    const std::filesystem::path file = *std::filesystem::directory_iterator(cache.path());
    write_file(file, read_file(file).substr(0, 60));
    EXPECT_EQ(remembered_tuning("model", cache.path()), Tuning{});
}

TEST(Shell, AnyTextStaysOneWord) {
    Random random(4);
    const Profile profile;
    const std::string_view alphabet = "'\"\\$`;&|*?!#~(){}<> \n\t-=a";
    for (int trial = 0; trial < 30; ++trial) {
        std::string word;
        while (random.below(12) > 0) word += alphabet[random.below(std::ssize(alphabet))];
        const std::vector<std::string> command{"sh", "-c", R"(printf '%s/%s' "$1" "$WORD")", "sh",
                                               word};
        EXPECT_EQ(Shell(profile, "", unobserved).run("printf", command, {"WORD=" + word}).out,
                  fmt::format("{0}/{0}", word));
    }
}

TEST(Process, PassesLargeDataBothWaysAndKillsWhatIgnoresItsTime) {
    const std::string data(3 << 20, 'x');
    EXPECT_EQ(run_process({"cat"}, 60, data, true).out, data);
    EXPECT_EQ(run_process({"sh", "-c", "exit 7"}, 60, data, true).status, 7);
    EXPECT_EQ(run_process({"no-such-program"}, 60).status, 127);
    const ProcessResult stubborn = run_process({"sh", "-c", "trap '' TERM; sleep 600"}, 0.1);
    EXPECT_TRUE(stubborn.timed_out);
    EXPECT_EQ(stubborn.status, 128 + 9);
}

TEST(Process, AStatusThatIsLostIsNoSuccess) {
    const auto earlier = std::signal(SIGCHLD, SIG_IGN);
    EXPECT_THROW(run_process({"false"}, 60), DeviceError);
    std::signal(SIGCHLD, earlier);
}

TEST(Process, AChildDoesNotIgnoreWhatWeDo) {
    const auto earlier = std::signal(SIGTERM, SIG_IGN);
    EXPECT_EQ(run_process({"sh", "-c", "kill $$"}, 60).status, 128 + SIGTERM);
    std::signal(SIGTERM, earlier);
}

TEST(Child, ItsLinesOutliveAnyEnding) {
    const auto after = [](void (*ending)()) {
        const ChildOutput output = run_in_child([&](const Notify& send) {
            send("one");
            ending();
        });
        EXPECT_THAT(output.lines, ElementsAre("one"));
        return output.crash;
    };
    EXPECT_EQ(after([] {}), "");
    EXPECT_EQ(after([] { std::abort(); }), "Aborted");
    EXPECT_EQ(after([] { _Exit(0); }), "exit status 0");
}

TEST(PrintedTimes, AreReadInAnyUnitAmongOtherLines) {
    const PrintedTimes times = read_printed_times(
        "loading\n 1.5\r\n2 ms\n3 layers\n-----\n\n4e1MS\r+5\n0.25 s\n500us\n2000 \u00b5s\n"
        "\x1b[1;32m7\x1b[0m\nTensorRT 8.6 at 1x3x8x8\n9");
    EXPECT_THAT(times.ms, ElementsAre(1.5, 2, 40, 5, 250, 0.5, 2, 7, 9));
    EXPECT_THAT(times.passed_over, ElementsAre("3 layers", "TensorRT 8.6 at 1x3x8x8"));
}

TEST(PrintedTimes, ALineThatMayBeATimeIsNeverPassedOver) {
    for (const std::string line :
         {"120,5", "1,205", "120,5 ms", "1 205", "3 120.5", "120;", "[120]", "0", "-1", "nan",
          "-inf", "1e999", "1,2e2", "run 3: 120 ms", "took 120ms", "Time: 120", "120.5 (throttled)",
          "0:01.5"})
        EXPECT_THAT(error_of([&] { read_printed_times("1\n" + line + "\n2\n"); }), HasSubstr(line));
}

TEST(Sizes, AreReadAsPeopleWriteThem) {
    EXPECT_EQ(parse_bytes("65536"), 65536);
    EXPECT_EQ(parse_bytes("1.5 MB"), 1'500'000);
    EXPECT_EQ(parse_bytes("32KiB"), 32768);
    EXPECT_EQ(parse_bytes("2g"), 2'000'000'000);
    for (const char* bad : {"", "MB", "0", "-1kB", "nan", "1e30", "3 miles"})
        EXPECT_THROW(parse_bytes(bad), InputError) << bad;
}

}  // namespace
}  // namespace espalier
