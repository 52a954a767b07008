# Installs the engine, builds examples/embed as a project of its own against it, and runs that.

function(run)
  execute_process(COMMAND ${ARGN} COMMAND_ERROR_IS_FATAL ANY)
endfunction()

file(REMOVE_RECURSE ${SCRATCH})
run(${CMAKE_COMMAND} --install ${BUILD} --component engine --prefix ${SCRATCH}/prefix)
file(GLOB_RECURSE headers RELATIVE ${SCRATCH}/prefix ${SCRATCH}/prefix/*.h)
if(NOT headers STREQUAL "include/kueuec/engine.h")
  message(FATAL_ERROR "an installed header can never change, and these were installed: ${headers}")
endif()

run(${CMAKE_COMMAND} -S ${EXAMPLE} -B ${SCRATCH}/build -G ${GENERATOR} -DCMAKE_PREFIX_PATH=${SCRATCH}/prefix
    -DCMAKE_CXX_COMPILER=${COMPILER} -DCMAKE_CXX_SCAN_FOR_MODULES=OFF)
run(${CMAKE_COMMAND} --build ${SCRATCH}/build)
run(${KUEUEC} compile policy.kq -o ${SCRATCH}/policy.table WORKING_DIRECTORY ${EXAMPLE})
execute_process(COMMAND ${SCRATCH}/build/embed_example INPUT_FILE ${SCRATCH}/policy.table OUTPUT_VARIABLE output
                COMMAND_ERROR_IS_FATAL ANY)

set(expected "^default/first runs on reserved
default/second runs on spot
default/third waits: policy.kq:4: no flavor of queue `batch` can take it[^\n]*
default/third runs on reserved
$")
if(NOT output MATCHES "${expected}")
  message(FATAL_ERROR "the example printed:\n${output}")
endif()
