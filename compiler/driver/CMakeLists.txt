kueuec_component(driver
  SOURCES compiled_file.cpp embedded.cpp folders.cpp loader.cpp lower.cpp manifests.cpp templates.cpp
  USES jobs kueue language table)
