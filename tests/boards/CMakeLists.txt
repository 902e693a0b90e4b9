espalier_test(boards SOURCES host_test.cpp LINK espalier_boards)
