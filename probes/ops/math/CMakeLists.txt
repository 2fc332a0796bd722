find_package(Eigen3 3.4 REQUIRED NO_MODULE)

# opflake_native_level(NAME flags...) declares lib/opflake/native-NAME.so.
function(opflake_native_level name)
  set(target opflake_native_${name})
  add_library(${target} MODULE level.cpp)
  set_target_properties(${target} PROPERTIES PREFIX "" OUTPUT_NAME native-${name} VISIBILITY_INLINES_HIDDEN ON)
  target_link_libraries(${target} PRIVATE Eigen3::Eigen)
  target_link_options(${target} PRIVATE LINKER:-Bsymbolic)
  target_compile_definitions(${target} PRIVATE OPFLAKE_LEVEL="${name}")
  # Inputs must have the same bits at every level, so only Eigen's own intrinsics may fuse a multiply and an add.
  # GCC 12's AVX-512 headers set off its warnings of uninitialised values.
  target_compile_options(${target} PRIVATE ${ARGN} -ffp-contract=off -fno-math-errno -fno-trapping-math -fopenmp-simd
    $<$<CXX_COMPILER_ID:GNU>:-Wno-uninitialized -Wno-maybe-uninitialized>)
  if(NOT name STREQUAL "sse41")
    # The source is the same at every level, so the linter and the sanitizers see it once.
    set_target_properties(${target} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
    if(OPFLAKE_SANITIZE)
      target_compile_options(${target} PRIVATE -fno-sanitize=all -O2 -g0 -DNDEBUG)
    endif()
  endif()
  add_dependencies(opflake_native ${target})
  install(TARGETS ${target} LIBRARY DESTINATION lib/opflake)
endfunction()

add_custom_target(opflake_native)
opflake_native_level(sse41 -msse4.1)
opflake_native_level(avx -mavx)
opflake_native_level(avx2 -mavx2 -mfma)
opflake_native_level(avx512 -mavx512f -mavx512bw -mavx512dq -mavx512vl -mfma -mprefer-vector-width=512)
