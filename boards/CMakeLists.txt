espalier_library(boards SOURCES host.cpp PUBLIC espalier_runtime)
