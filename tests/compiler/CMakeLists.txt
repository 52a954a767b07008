kueuec_test(compiler
  SOURCES compiled_file_test.cpp corpus_test.cpp documents_test.cpp golden_test.cpp kueue_test.cpp loaded.cpp
          loader_test.cpp requests_test.cpp table_test.cpp units_test.cpp
  USES driver)
