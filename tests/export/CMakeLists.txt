espalier_test(export SOURCES export_test.cpp int8/quantize_test.cpp LINK espalier_export)
