find_program(NODE node REQUIRED)
find_program(NPM npm REQUIRED)

# Packages are installed in the build tree, so builds share nothing and the source tree stays as it is.
set(manifests ${CMAKE_CURRENT_SOURCE_DIR}/package.json ${CMAKE_CURRENT_SOURCE_DIR}/package-lock.json)
add_custom_command(OUTPUT packages.stamp
  COMMAND ${CMAKE_COMMAND} -E copy ${manifests} .
  COMMAND ${NPM} ci --omit=dev --ignore-scripts --prefer-offline --no-audit --no-fund --loglevel=error
  COMMAND ${CMAKE_COMMAND} -E touch packages.stamp
  DEPENDS ${manifests}
  COMMENT "Installing the dashboard's packages" VERBATIM)

set(dist ${CMAKE_CURRENT_BINARY_DIR}/dist)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.tsx src/*.ts src/*.css)
add_custom_command(OUTPUT ${dist}/app.js ${dist}/app.css ${dist}/text.woff2 ${dist}/code.woff2
  COMMAND ${NODE} ${CMAKE_CURRENT_SOURCE_DIR}/bundle.js
  DEPENDS packages.stamp bundle.js tsconfig.json ${sources}
  COMMENT "Bundling the dashboard" VERBATIM)
add_custom_target(dashboard DEPENDS ${dist}/app.js)

opflake_library(web SOURCES assets.cpp)
opflake_embed(opflake_web web_page src/index.html)
opflake_embed(opflake_web web_icon src/icon.svg)
foreach(file app.js app.css text.woff2 code.woff2)
  string(MAKE_C_IDENTIFIER web_${file} symbol)
  opflake_embed(opflake_web ${symbol} ${dist}/${file})
  add_dependencies(embedded_${symbol} dashboard)
endforeach()
