kueuec_component(driver
  SOURCES compiled_file.cpp loader.cpp lower.cpp manifests.cpp templates.cpp
  USES jobs kueue language table)
