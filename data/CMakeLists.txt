find_package(JPEG REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(PNG REQUIRED)
find_package(Threads REQUIRED)
find_package(TIFF 4.5 REQUIRED)
find_package(ZLIB REQUIRED)
pkg_check_modules(data_readers REQUIRED IMPORTED_TARGET libutf8proc libwebp libwebpdemux libzip stb)

espalier_library(data
    SOURCES array.cpp array_files.cpp array_samples.cpp batch_queue.cpp bmp.cpp cifar.cpp
            class_folders.cpp class_names.cpp colour.cpp dataset.cpp folder_labels.cpp folders.cpp
            framing.cpp gzip.cpp idx.cpp image.cpp image_codecs.cpp image_column.cpp image_input.cpp
            image_output.cpp jpeg.cpp labels.cpp layout.cpp load_arrays.cpp load_classes.cpp
            load_pictures.cpp mapped_file.cpp mask_survey.cpp mask_values.cpp normalization.cpp
            npy.cpp npz.cpp picture_files.cpp png.cpp png_writer.cpp raster.cpp salt_and_pepper.cpp
            split.cpp split_folders.cpp split_names.cpp stored_array.cpp tiff.cpp webp.cpp
    PUBLIC espalier_graph Threads::Threads
    PRIVATE JPEG::JPEG PkgConfig::data_readers PNG::PNG TIFF::TIFF ZLIB::ZLIB)

# Every value of every batch goes through these loops, and GCC vectorises them only at -O3.
set_source_files_properties(raster.cpp PROPERTIES COMPILE_OPTIONS -O3)
target_compile_definitions(espalier_data PRIVATE ZLIB_CONST)
