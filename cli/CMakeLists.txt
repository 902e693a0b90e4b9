find_package(CLI11 REQUIRED)

add_executable(espalier
    commands.cpp console.cpp flags.cpp main.cpp progress.cpp scores.cpp table.cpp text.cpp)
target_link_libraries(espalier PRIVATE espalier_pipeline CLI11::CLI11)
target_compile_definitions(espalier PRIVATE ESPALIER_VERSION="${PROJECT_VERSION}")
install(TARGETS espalier)
