espalier_test(trainer SOURCES learner_test.cpp stages_test.cpp LINK espalier_trainer)
