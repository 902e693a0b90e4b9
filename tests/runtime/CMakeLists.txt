espalier_test(runtime SOURCES session_test.cpp LINK espalier_runtime)
on_other_devices(runtime)
