# The program behind `./dev bench`. It is not a test: nothing should fail because a machine is busy.
string(REPLACE " -O0" "" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")

add_executable(kueuec_bench command.cpp loads.cpp main.cpp simulating.cpp site.cpp verifying.cpp wide_policy.cpp ../verifier/generator.cpp)
target_link_libraries(kueuec_bench PRIVATE kueuec_driver kueuec_engine)
kueuec_set_warnings(kueuec_bench)

add_executable(controller_bench controller.cpp soak.cpp)
target_link_libraries(controller_bench PRIVATE kueuec_test_controller)
kueuec_set_warnings(controller_bench)
