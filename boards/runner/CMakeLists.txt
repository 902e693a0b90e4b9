# What the runner and the host's own timing share.
espalier_library(measuring
    SOURCES driver_crash.cpp measure.cpp report.cpp selftest.cpp selftest_cases.cpp sensors.cpp
    PUBLIC espalier_kernels espalier_runtime)
espalier_portable(measuring measuring)

add_executable(espalier-runner main.cpp)
espalier_self_contained(espalier-runner core loops measuring)
