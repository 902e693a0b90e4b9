find_package(JPEG REQUIRED)
find_package(ZLIB REQUIRED)

espalier_test(data
    SOURCES arrays_test.cpp dataset_test.cpp folders_test.cpp images_test.cpp masks_test.cpp
    LINK espalier_data JPEG::JPEG ZLIB::ZLIB)
