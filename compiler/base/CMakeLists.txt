kueuec_component(base PRIVATE simdjson::simdjson yaml-cpp::yaml-cpp ZLIB::ZLIB zstd::libzstd_shared)
target_link_libraries(kueuec_base PUBLIC fmt::fmt LLVMSupport)
# Position-independent code would otherwise call even Value's smallest members through a table.
target_compile_options(kueuec_base PRIVATE -fno-semantic-interposition)
