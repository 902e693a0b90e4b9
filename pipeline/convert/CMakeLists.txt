espalier_library(convert
    SOURCES config_text.cpp convert.cpp network_keys.cpp paths.cpp solver_keys.cpp
    PRIVATE espalier_caffe espalier_config espalier_data)
