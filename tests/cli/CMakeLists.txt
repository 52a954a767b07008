kueuec_test(cli
  SOURCES commands_test.cpp corpus_test.cpp examples_test.cpp fixes_test.cpp shell.cpp ../verifier/generator.cpp
  USES base)
add_dependencies(cli_test kueuec)
