espalier_test(export SOURCES export_test.cpp LINK espalier_export)
