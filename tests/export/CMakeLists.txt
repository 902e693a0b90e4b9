espalier_test(export SOURCES export_test.cpp quantize_test.cpp LINK espalier_export)
