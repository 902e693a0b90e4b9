espalier_test(trainer SOURCES learner_test.cpp stages_test.cpp LINK espalier_trainer)
espalier_test(operators SOURCES operators_test.cpp LINK espalier_trainer)
on_other_devices(operators)
