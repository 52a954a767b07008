kueuec_test(language
  SOURCES declarations_test.cpp diagnostics_test.cpp documents_test.cpp elaborated.cpp inheritance_test.cpp
          robustness_test.cpp rules_test.cpp
  USES language)
