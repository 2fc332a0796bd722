set(OPFLAKE_ONEDNN3_PREFIX "" CACHE PATH "A oneDNN 3.x installation; builds opflake-probe-onednn3 against it")

find_package(dnnl REQUIRED CONFIG)

opflake_library(worker SOURCES
  forks.cpp
  main.cpp
  measure.cpp
  modules.cpp
  session.cpp
USES
  opflake_cpu
  opflake_ops
  opflake_system
  ${CMAKE_DL_LIBS}
)

# opflake_probe(NAME libraries...) declares a probe. Only the file that calls oneDNN is compiled for each.
function(opflake_probe name)
  opflake_program(${name} SOURCES ../ops/onednn.cpp USES opflake_worker ${ARGN} gomp)
  add_dependencies(${name} opflake_native)
  install(TARGETS ${name} RUNTIME DESTINATION bin)
endfunction()

opflake_probe(opflake-probe DNNL::dnnl)

if(OPFLAKE_ONEDNN3_PREFIX)
  opflake_probe(opflake-probe-onednn3 ${OPFLAKE_ONEDNN3_PREFIX}/lib/libdnnl.so)
  target_include_directories(opflake-probe-onednn3 SYSTEM PRIVATE ${OPFLAKE_ONEDNN3_PREFIX}/include)
  set_target_properties(opflake-probe-onednn3 PROPERTIES INSTALL_RPATH ${OPFLAKE_ONEDNN3_PREFIX}/lib)
  # Its own copy of the C++ library may be newer than the compiler's, and is found at run time.
  target_link_options(opflake-probe-onednn3 PRIVATE LINKER:--allow-shlib-undefined)
endif()
