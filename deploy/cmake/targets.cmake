# Compiler settings, and the functions that declare this project's libraries and programs.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

# The build tree has the layout of an installation, so programs find their parts in one way in both.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/opflake)

find_program(CCACHE ccache)
if(CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} CCACHE_NOHASHDIR=1 CCACHE_DEPEND=1
      CCACHE_INODECACHE=1 CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime ${CCACHE})
endif()
find_program(MOLD mold)
if(MOLD)
  add_link_options(-fuse-ld=mold)
endif()
add_link_options(LINKER:--as-needed)

# Records are built with designated initialisers that leave the other members at their defaults.
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers)
# GCC takes the source files of a unity build for headers, whose types should not be local to a file.
add_compile_options($<$<AND:$<CXX_COMPILER_ID:GNU>,$<BOOL:${CMAKE_UNITY_BUILD}>>:-Wno-subobject-linkage>)
if(OPFLAKE_WERROR)
  add_compile_options(-Werror)
endif()
if(OPFLAKE_SANITIZE)
  add_compile_options(-fsanitize=${OPFLAKE_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${OPFLAKE_SANITIZE})
  add_compile_definitions(OPFLAKE_SANITIZED)
endif()
if(OPFLAKE_SANITIZE STREQUAL thread AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  # It warns of the fences that Asio uses beside its mutexes.
  add_compile_options(-Wno-tsan)
endif()
include_directories(${PROJECT_SOURCE_DIR})

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(Boost 1.81 REQUIRED CONFIG COMPONENTS json url)
find_package(fmt REQUIRED)
find_package(spdlog REQUIRED)

# What every target may use. A precompiled header is valid only under the flags that made it, so they are set here.
add_library(opflake_common INTERFACE)
target_link_libraries(opflake_common INTERFACE Boost::json fmt::fmt spdlog::spdlog Threads::Threads)

# A precompiled header of library headers, which targets name in opflake_use_headers().
function(opflake_precompile name)
  file(CONFIGURE OUTPUT ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp CONTENT "")
  add_library(${name} OBJECT EXCLUDE_FROM_ALL ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp)
  target_link_libraries(${name} PRIVATE opflake_common)
  set_target_properties(${name} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  if(OPFLAKE_PCH)
    target_precompile_headers(${name} PRIVATE <algorithm> <chrono> <cmath> <filesystem> <functional> <map> <memory>
      <mutex> <numeric> <optional> <ranges> <set> <span> <string> <thread> <unordered_map> <variant> <vector>
      <boost/describe.hpp> <boost/json.hpp> <fmt/format.h> <fmt/ranges.h> <spdlog/spdlog.h> ${ARGN})
  endif()
endfunction()
opflake_precompile(opflake_headers)

function(opflake_use_headers target headers)
  target_link_libraries(${target} PUBLIC opflake_common)
  # An executable would otherwise be compiled with -fPIE, which a header precompiled with -fPIC does not match.
  target_compile_options(${target} PRIVATE -fPIC)
  if(OPFLAKE_PCH)
    target_precompile_headers(${target} REUSE_FROM ${headers})
  endif()
endfunction()

# opflake_library(NAME SOURCES files... USES targets...) declares the static library opflake_NAME.
function(opflake_library name)
  cmake_parse_arguments(PARSE_ARGV 1 ARG "" "" "SOURCES;USES")
  add_library(opflake_${name} STATIC ${ARG_SOURCES})
  target_link_libraries(opflake_${name} PUBLIC ${ARG_USES})
  opflake_use_headers(opflake_${name} opflake_headers)
endfunction()

# opflake_program(NAME SOURCES files... USES targets...) declares bin/NAME.
function(opflake_program name)
  cmake_parse_arguments(PARSE_ARGV 1 ARG "" "" "SOURCES;USES")
  add_executable(${name} ${ARG_SOURCES})
  target_link_libraries(${name} PRIVATE ${ARG_USES})
  opflake_use_headers(${name} opflake_headers)
endfunction()

# opflake_embed(TARGET SYMBOL FILE) links the file's bytes into the target; see storage/model/embedded.hpp.
function(opflake_embed target symbol file)
  set(source ${CMAKE_CURRENT_BINARY_DIR}/embedded_${symbol}.cpp)
  cmake_path(ABSOLUTE_PATH file)
  file(CONFIGURE OUTPUT ${source} CONTENT [[
asm(".pushsection .rodata\n"
    ".global @symbol@_begin, @symbol@_end\n"
    ".hidden @symbol@_begin, @symbol@_end\n"
    "@symbol@_begin: .incbin \"@file@\"\n"
    "@symbol@_end:\n"
    ".popsection\n");
]] @ONLY)
  # No compiler launcher: ccache does not see the included file change.
  add_library(embedded_${symbol} OBJECT ${source})
  set_target_properties(embedded_${symbol} PROPERTIES CXX_COMPILER_LAUNCHER "" EXPORT_COMPILE_COMMANDS OFF UNITY_BUILD OFF)
  set_source_files_properties(${source} PROPERTIES OBJECT_DEPENDS ${file})
  target_sources(${target} PRIVATE $<TARGET_OBJECTS:embedded_${symbol}>)
endfunction()
