kueuec_component(simulator
  SOURCES csv_history.cpp dump.cpp figures.cpp generated_load.cpp history_samples.cpp load.cpp runner.cpp simulation.cpp trial.cpp
  USES verifier)
