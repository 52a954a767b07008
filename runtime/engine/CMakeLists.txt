kueuec_component(engine USES table)
# Position-independent code would otherwise keep the compiler from inlining any function that a header declares.
target_compile_options(kueuec_engine PRIVATE -fno-semantic-interposition)
