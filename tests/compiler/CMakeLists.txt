kueuec_test_library(test_loader SOURCES loaded.cpp USES driver test_support)

kueuec_test(compiler
  SOURCES compiled_file_test.cpp config_map_test.cpp corpus_test.cpp devices_test.cpp documents_test.cpp fuzz_test.cpp
          golden_test.cpp kinds_test.cpp kueue_test.cpp loader_test.cpp requests_test.cpp spark_test.cpp table_test.cpp
          units_test.cpp
  USES test_loader)
