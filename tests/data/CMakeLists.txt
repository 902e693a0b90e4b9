find_package(JPEG REQUIRED)
find_package(ZLIB REQUIRED)

espalier_test(data
    SOURCES batches/dataset_test.cpp
            codecs/arrays_test.cpp codecs/images_test.cpp
            folders/folders_test.cpp
            samples/boxes_test.cpp samples/masks_test.cpp
    LINK espalier_data JPEG::JPEG ZLIB::ZLIB)
