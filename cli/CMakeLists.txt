find_package(CLI11 2 CONFIG REQUIRED)

add_executable(kueuec compile_command.cpp console.cpp main.cpp replay_command.cpp report.cpp verify_command.cpp run_command.cpp)
target_link_libraries(kueuec PRIVATE kueuec_controller kueuec_verifier CLI11::CLI11)
kueuec_set_warnings(kueuec)
# Argument parsing is not worth optimising, and takes three times as long to compile if it is.
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O0 COMPILE_DEFINITIONS KUEUEC_VERSION="${PROJECT_VERSION}")

install(TARGETS kueuec)
