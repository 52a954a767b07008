kueuec_component(driver
  SOURCES compiled_file.cpp folders.cpp loader.cpp lower.cpp manifests.cpp templates.cpp
  USES jobs kueue language table)
