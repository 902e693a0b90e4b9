find_package(CLI11 REQUIRED)

add_executable(espalier
    board_commands.cpp board_text.cpp config_commands.cpp console.cpp flag_values.cpp flags.cpp
    main.cpp model_commands.cpp progress.cpp speed_text.cpp table.cpp text.cpp)
espalier_join(espalier)
target_link_libraries(espalier PRIVATE espalier_pipeline CLI11::CLI11)
