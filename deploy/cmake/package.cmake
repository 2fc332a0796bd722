# What `cmake --install` puts under any prefix, and the Debian package that `cpack` makes of it.
# The probes and kernel modules are installed by their own folders.

set(deploy ${PROJECT_SOURCE_DIR}/deploy)
set(made ${PROJECT_BINARY_DIR}/deploy)

# Both units have one sandbox.
file(READ ${deploy}/systemd/sandbox.conf SANDBOX)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${deploy}/systemd/sandbox.conf)
foreach(unit opflake.service opflake-worker.service)
  configure_file(${deploy}/systemd/${unit}.in ${made}/${unit} @ONLY)
  install(FILES ${made}/${unit} DESTINATION lib/systemd/system)
endforeach()

configure_file(${deploy}/opflake.1.in ${made}/opflake.1 @ONLY)
file(ARCHIVE_CREATE OUTPUT ${made}/opflake.1.gz PATHS ${made}/opflake.1 FORMAT raw COMPRESSION GZip COMPRESSION_LEVEL 9)

install(TARGETS opflake DESTINATION bin)
install(FILES ${made}/opflake.1.gz DESTINATION share/man/man1)
install(FILES ${deploy}/opflake.toml ${deploy}/worker.env ${deploy}/systemd/runners.conf DESTINATION share/opflake)
install(DIRECTORY ${deploy}/examples DESTINATION share/opflake USE_SOURCE_PERMISSIONS PATTERN __pycache__ EXCLUDE)
install(FILES README.md CHANGELOG.md DESTINATION share/doc/opflake)
install(DIRECTORY docs DESTINATION share/doc/opflake)

# Only the package writes outside the prefix. Both files may come to hold secrets.
install(FILES ${deploy}/opflake.toml ${deploy}/worker.env DESTINATION /etc/opflake
  PERMISSIONS OWNER_READ OWNER_WRITE GROUP_READ COMPONENT etc EXCLUDE_FROM_ALL)
set(CPACK_INSTALL_CMAKE_PROJECTS ${PROJECT_BINARY_DIR} opflake ALL / ${PROJECT_BINARY_DIR} opflake etc /)

set(CPACK_GENERATOR DEB)
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
  OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_PACKAGE_CONTACT "opflake maintainers <opflake@example.org>")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "says why a numerical op test failed")
set(CPACK_PACKAGE_DESCRIPTION
"opflake takes test runs from the CI of a machine-learning framework, replays
failing cases across x86-64 instruction set levels, with and without oneDNN,
and says whether the cause is the change, the CPU, the tolerance or chance.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "adduser, libcurl4 (>= 7.85)")  # libcurl is loaded at run time
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "bubblewrap, ca-certificates, git")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "nats-server, python3-pytest, qemu-user")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA conffiles postinst postrm prerm)
list(TRANSFORM CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA PREPEND ${deploy}/debian/)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
include(CPack)
