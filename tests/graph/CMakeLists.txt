espalier_test(graph SOURCES graph_test.cpp reference/reference_test.cpp LINK espalier_graph)
