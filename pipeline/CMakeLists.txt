find_package(nlohmann_json REQUIRED)

add_subdirectory(config)
add_subdirectory(convert)

espalier_library(pipeline
    SOURCES inspection.cpp json.cpp metrics.cpp model_file.cpp run.cpp run_folder.cpp run_plan.cpp
    PUBLIC espalier_boards espalier_config espalier_export espalier_trainer
    PRIVATE espalier_formats nlohmann_json::nlohmann_json)
