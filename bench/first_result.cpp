// Opens a pack through the C library, and runs it once, for bench/startup.py. It prints the time on
// the system's monotonic clock, in seconds, and its peak memory in kB.
#include <espalier.h>

#include <chrono>
#include <fstream>
#include <iostream>

int main(int argc, char** argv) {
    espalier_model* model = nullptr;
    if (argc != 3 || espalier_open(argv[1], argv[2], &model) != ESPALIER_OK ||
        espalier_run(model) != ESPALIER_OK) {
        std::cerr << "bench_first_result PACK DEVICE: " << espalier_error() << '\n';
        return 1;
    }
    const std::chrono::duration<double> now = std::chrono::steady_clock::now().time_since_epoch();
    std::ifstream status("/proc/self/status");
    std::string word;
    while (status >> word && word != "VmHWM:") {
    }
    status >> word;
    std::cout << std::fixed << now.count() << ' ' << word << '\n';
    espalier_close(model);
}
