find_package(ZLIB REQUIRED)

espalier_test(data SOURCES data_test.cpp LINK espalier_data ZLIB::ZLIB)
