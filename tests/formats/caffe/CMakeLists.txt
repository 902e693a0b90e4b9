espalier_test(caffe SOURCES caffe_test.cpp LINK espalier_caffe)
