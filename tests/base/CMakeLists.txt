espalier_test(base SOURCES base_test.cpp LINK espalier_base)
