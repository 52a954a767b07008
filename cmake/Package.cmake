# `cmake --install` leaves a package for `find_package(kueuec)`. `--component engine` leaves only that.
include(CMakePackageConfigHelpers)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/kueuec)
install(TARGETS kueuec_embed EXPORT kueuec LIBRARY COMPONENT engine FILE_SET HEADERS COMPONENT engine)
# The library has no public dependency to find, so its targets are the whole configuration.
install(EXPORT kueuec NAMESPACE kueuec:: FILE kueuecConfig.cmake DESTINATION ${package_folder} COMPONENT engine)
write_basic_package_version_file(kueuecConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/kueuecConfigVersion.cmake DESTINATION ${package_folder} COMPONENT engine)
