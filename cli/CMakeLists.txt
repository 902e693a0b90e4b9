find_package(CLI11 REQUIRED)

add_executable(espalier
    board_commands.cpp config_commands.cpp console.cpp flag_values.cpp flags.cpp main.cpp
    model_commands.cpp progress.cpp
    text/boards.cpp text/results.cpp text/speed.cpp text/table.cpp)
espalier_join(espalier)
target_link_libraries(espalier PRIVATE espalier_pipeline CLI11::CLI11)
