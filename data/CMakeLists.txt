find_package(JPEG REQUIRED)
find_package(PNG REQUIRED)
find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)

espalier_library(data
    SOURCES array.cpp array_samples.cpp batch_queue.cpp cifar.cpp dataset.cpp folders.cpp
            framing.cpp gzip.cpp idx.cpp image.cpp image_column.cpp image_input.cpp image_output.cpp jpeg.cpp
            labels.cpp layout.cpp load_arrays.cpp load_images.cpp mapped_file.cpp normalization.cpp
            npy.cpp png.cpp png_writer.cpp raster.cpp salt_and_pepper.cpp split.cpp stored_array.cpp
    PUBLIC espalier_graph Threads::Threads
    PRIVATE JPEG::JPEG PNG::PNG ZLIB::ZLIB)

# Every value of every batch goes through these loops, and GCC vectorises them only at -O3.
set_source_files_properties(raster.cpp PROPERTIES COMPILE_OPTIONS -O3)
target_compile_definitions(espalier_data PRIVATE ZLIB_CONST)
