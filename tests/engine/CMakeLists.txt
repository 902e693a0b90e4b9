espalier_test(engine SOURCES memory_test.cpp planning_test.cpp LINK espalier_kernels espalier_native)
