# The Python that runs inside the user's tests, as one archive that Python imports from directly.
file(GLOB_RECURSE plugin_files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.py)
set(plugin_zip ${CMAKE_CURRENT_BINARY_DIR}/plugin.zip)
add_custom_command(OUTPUT ${plugin_zip}
  COMMAND ${CMAKE_COMMAND} -E tar cf ${plugin_zip} --format=zip --mtime=2020-01-01 ${plugin_files}
  DEPENDS ${plugin_files}
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})

opflake_library(plugin SOURCES plugin.cpp)
opflake_embed(opflake_plugin plugin_zip ${plugin_zip})
