kueuec_test(verifier
  SOURCES checks_test.cpp corpus_test.cpp generator.cpp soundness_test.cpp verified.cpp
  USES verifier)
