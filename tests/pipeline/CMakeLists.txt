add_subdirectory(commands)
add_subdirectory(config)
