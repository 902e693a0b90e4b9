espalier_test(device SOURCES device_test.cpp LINK espalier_kernels)
espalier_test(kernels SOURCES conv_test.cpp layers_test.cpp pool_test.cpp LINK espalier_train_kernels)
set_tests_properties(kernels PROPERTIES COST 100)
on_other_devices(kernels)
