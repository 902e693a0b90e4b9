espalier_test(trainer SOURCES step/learner_test.cpp loop/stages_test.cpp LINK espalier_trainer)
espalier_test(average_precision SOURCES score/average_precision_test.cpp LINK espalier_trainer)
espalier_test(operators SOURCES step/operators_test.cpp LINK espalier_trainer)
on_other_devices(operators)
