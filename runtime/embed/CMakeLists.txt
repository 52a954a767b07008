# What other programs link. It is shared, and shows only its own functions, so that they need none of our
# dependencies to build, and can have an LLVM of their own.
add_library(kueuec_embed SHARED embed.cpp)
add_library(kueuec::engine ALIAS kueuec_embed)
target_sources(kueuec_embed PUBLIC FILE_SET HEADERS BASE_DIRS include FILES include/kueuec/engine.h)
target_compile_features(kueuec_embed PUBLIC cxx_std_23)
target_link_libraries(kueuec_embed PRIVATE kueuec_engine)
target_link_options(kueuec_embed PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/embed.map LINKER:--as-needed)
set_target_properties(kueuec_embed PROPERTIES
  OUTPUT_NAME kueuec EXPORT_NAME engine LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/embed.map
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
kueuec_set_warnings(kueuec_embed)
