find_package(CLI11 REQUIRED)

add_executable(espalier
    main.cpp progress.cpp
    flags/boards.cpp flags/command_line.cpp flags/configs.cpp flags/models.cpp flags/shared.cpp
    text/boards.cpp text/configs.cpp text/console.cpp text/models.cpp text/printable.cpp
    text/speed.cpp text/table.cpp)
espalier_join(espalier)
target_link_libraries(espalier PRIVATE espalier_launch espalier_pipeline CLI11::CLI11)
