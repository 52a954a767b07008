kueuec_test(cli SOURCES commands_test.cpp corpus_test.cpp examples_test.cpp shell.cpp USES base)
add_dependencies(cli_test kueuec)
