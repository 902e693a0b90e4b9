find_package(OpenCL REQUIRED)

espalier_test(device
    SOURCES device/arguments_test.cpp device/device_test.cpp
    LINK espalier_train_kernels OpenCL::OpenCL)
target_compile_definitions(device_test PRIVATE
    SOURCE_FOLDER="${PROJECT_SOURCE_DIR}" BUILD_FOLDER="${PROJECT_BINARY_DIR}")
espalier_test(kernels
    SOURCES conv/conv_test.cpp pool/pool_test.cpp train/layers_test.cpp
    LINK espalier_train_kernels)
set_tests_properties(kernels PROPERTIES COST 100)
on_other_devices(kernels)
espalier_test(medians SOURCES pool/median_test.cpp LINK espalier_train_kernels)
set_tests_properties(medians PROPERTIES COST 80)
on_other_devices(medians)
espalier_test(gemm_tuner SOURCES train/gemm_tuner_test.cpp LINK espalier_train_kernels)
set_tests_properties(gemm_tuner PROPERTIES LABELS full)
