find_package(JPEG REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(PNG REQUIRED)
find_package(Protobuf REQUIRED)
find_package(Threads REQUIRED)
find_package(TIFF 4.5 REQUIRED)
find_package(yaml-cpp REQUIRED)
find_package(ZLIB REQUIRED)
pkg_check_modules(data_readers REQUIRED IMPORTED_TARGET libutf8proc libwebp libwebpdemux libzip lmdb stb)

espalier_library(data
    SOURCES array.cpp class_names.cpp colour.cpp layout.cpp mapped_file.cpp
            raster.cpp stored_array.cpp
            annotations/box_classes.cpp annotations/coco_json.cpp annotations/yolo_text.cpp
            batches/batch_queue.cpp batches/dataset.cpp batches/framing.cpp batches/image_input.cpp
            batches/image_output.cpp batches/salt_and_pepper.cpp batches/variation.cpp
            codecs/bmp.cpp codecs/cifar.cpp codecs/datum.cpp codecs/gzip.cpp codecs/idx.cpp
            codecs/image.cpp codecs/lmdb.cpp
            codecs/jpeg.cpp codecs/npy.cpp codecs/npz.cpp codecs/pixels.cpp codecs/png.cpp
            codecs/jpeg_writer.cpp codecs/png_writer.cpp codecs/tiff.cpp codecs/webp.cpp
            folders/array_files.cpp folders/box_splits.cpp folders/class_folders.cpp
            folders/coco_files.cpp folders/listing.cpp folders/picture_files.cpp folders/recognize_format.cpp
            folders/split_folders.cpp folders/split_names.cpp folders/yolo_files.cpp
            samples/array_samples.cpp samples/folder_labels.cpp samples/image_column.cpp
            samples/labels.cpp samples/load_arrays.cpp samples/load_boxes.cpp samples/load_classes.cpp
            samples/load_lmdb.cpp samples/load_pictures.cpp samples/mask_survey.cpp samples/mask_values.cpp
            samples/split_rows.cpp
    PUBLIC espalier_graph Threads::Threads
    PRIVATE JPEG::JPEG PkgConfig::data_readers PNG::PNG protobuf::libprotobuf TIFF::TIFF yaml-cpp ZLIB::ZLIB)

# Every value of every batch goes through these loops, and GCC vectorises them only at -O3.
set_source_files_properties(raster.cpp PROPERTIES COMPILE_OPTIONS -O3)
target_compile_definitions(espalier_data PRIVATE ZLIB_CONST)
