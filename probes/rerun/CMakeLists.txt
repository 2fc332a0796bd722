# The Python that runs inside the user's tests, as one archive that Python imports from directly.
set(plugin_files
  opflake_pytest.py
  opflake_trial/__init__.py
  opflake_trial/asserts.py
  opflake_trial/comparisons.py
  opflake_trial/forking.py
  opflake_trial/hooks.py
  opflake_trial/imports.py
  opflake_trial/leftovers.py
  opflake_trial/libraries.py
  opflake_trial/names.py
  opflake_trial/noise.py
  opflake_trial/observing.py
  opflake_trial/perturb.py
  opflake_trial/record.py
  opflake_trial/running.py
  opflake_trial/seeds.py
  opflake_trial/server.py
  opflake_trial/tensors.py
  opflake_trial/user_code.py
  opflake_trial/warming.py
  startup/sitecustomize.py
)
set(plugin_zip ${CMAKE_CURRENT_BINARY_DIR}/plugin.zip)
add_custom_command(OUTPUT ${plugin_zip}
  COMMAND ${CMAKE_COMMAND} -E tar cf ${plugin_zip} --format=zip --mtime=2020-01-01 ${plugin_files}
  DEPENDS ${plugin_files}
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})

opflake_library(plugin SOURCES plugin.cpp)
opflake_embed(opflake_plugin plugin_zip ${plugin_zip})
