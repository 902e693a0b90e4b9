espalier_test(runtime
    SOURCES arena_test.cpp opencl_test.cpp operators_test.cpp session_test.cpp timing_test.cpp
            bytes_test.cpp halves_test.cpp tuner_test.cpp pack/check_test.cpp
    LINK espalier_runtime)
on_other_devices(runtime)
espalier_test(schedules SOURCES schedules_test.cpp LINK espalier_runtime)
# Otherwise PoCL compiles a kernel again for each size of work-group.
set_tests_properties(schedules PROPERTIES
    LABELS full COST 200 ENVIRONMENT POCL_WORK_GROUP_SPECIALIZATION=0)
espalier_test(pack
    SOURCES c_api/c_api_test.cpp pack/pack_test.cpp
    LINK espalier_runtime Espalier::runtime)
# PoCL's LLVM gives a thread a larger signal stack, which AddressSanitizer would unmap as its own.
set_tests_properties(pack PROPERTIES ENVIRONMENT ASAN_OPTIONS=use_sigaltstack=0)

add_executable(classify ${PROJECT_SOURCE_DIR}/examples/classify/classify.c)
target_link_libraries(classify PRIVATE Espalier::runtime)
