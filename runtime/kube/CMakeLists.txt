find_package(CURL 8.8  REQUIRED)
find_package(OpenSSL 3 REQUIRED)
find_package(prometheus-cpp CONFIG REQUIRED)
find_path(HTTPLIB_INCLUDE_DIR httplib.h REQUIRED)

# The library's own CMake target would turn on compression, which replies to an API server are not worth.
add_library(kueuec_httplib INTERFACE)
target_include_directories(kueuec_httplib SYSTEM INTERFACE ${HTTPLIB_INCLUDE_DIR})
target_link_libraries(kueuec_httplib INTERFACE OpenSSL::SSL Threads::Threads)
target_compile_definitions(kueuec_httplib INTERFACE
   CPPHTTPLIB_OPENSSL_SUPPORT CPPHTTPLIB_LISTEN_BACKLOG=1024)

add_subdirectory(meta)
kueuec_component(kube USES kube_meta log PRIVATE prometheus-cpp::core CURL::libcurl kueuec_httplib zstd::libzstd_shared)
