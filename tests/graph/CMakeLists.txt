espalier_test(graph SOURCES graph_test.cpp reference_test.cpp LINK espalier_graph)
