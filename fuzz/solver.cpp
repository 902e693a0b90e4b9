// A Caffe solver file. The network is given, so no path in the file is opened.
#include "fuzz/caffe_files.h"

void espalier::fuzz(std::string_view bytes) {
    convert_and_load(bytes, small_network);
}
