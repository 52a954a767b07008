add_subdirectory(engine)
add_subdirectory(scenario)
add_subdirectory(kube)
add_subdirectory(controller)
