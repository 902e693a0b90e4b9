add_subdirectory(config)
add_subdirectory(convert)

espalier_library(pipeline
    SOURCES board_export.cpp caffe_export.cpp evaluation.cpp inference.cpp inspection.cpp json.cpp
            junit.cpp metrics.cpp model_and_data.cpp model_file.cpp run.cpp run_boards.cpp
            run_folder.cpp run_plan.cpp timing.cpp
    PUBLIC espalier_boards espalier_caffe espalier_config espalier_convert espalier_export
           espalier_trainer
    PRIVATE espalier_formats)
