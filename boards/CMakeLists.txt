espalier_library(boards SOURCES host.cpp test_case.cpp PUBLIC espalier_runtime)
