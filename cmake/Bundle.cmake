# Makes an installed tree need nothing of its host but glibc. It runs while a wheel is installed,
# and as a script of CPack's for the tarball.
#
# auditwheel cannot do this: it takes libstdc++ from the host, and RHEL 8's is too old for C++20.

if(POLICY CMP0207)
  cmake_policy(SET CMP0207 NEW)
endif()

function(commreplay_bundle prefix)
  find_program(patchelf patchelf REQUIRED)
  find_program(strip strip REQUIRED)
  set(program "${prefix}/bin/commreplay")
  set(folder "${prefix}/lib/commreplay/bundled")
  file(GET_RUNTIME_DEPENDENCIES EXECUTABLES "${program}" RESOLVED_DEPENDENCIES_VAR libraries
    PRE_EXCLUDE_REGEXES "^ld-linux" "^ld64" "^lib(c|m|dl|rt|pthread|resolv|util)\\.so")
  file(MAKE_DIRECTORY "${folder}")

  # An RPATH outranks LD_LIBRARY_PATH, where a cluster's modules put older copies. The libraries
  # keep their names, so that NCCL and Open MPI use these too and the process has one of each.
  foreach(library IN LISTS libraries)
    get_filename_component(name "${library}" NAME)
    execute_process(COMMAND "${strip}" --strip-unneeded -o "${folder}/${name}" "${library}"
      COMMAND_ERROR_IS_FATAL ANY)
    execute_process(COMMAND "${patchelf}" --force-rpath --set-rpath "$ORIGIN" "${folder}/${name}"
      COMMAND_ERROR_IS_FATAL ANY)
  endforeach()
  execute_process(
    COMMAND "${patchelf}" --force-rpath --set-rpath "$ORIGIN/../lib/commreplay/bundled" "${program}"
    COMMAND_ERROR_IS_FATAL ANY)
endfunction()

# A .deb depends on the system's libraries instead.
if(CPACK_GENERATOR STREQUAL "TGZ")
  commreplay_bundle("${CPACK_TEMPORARY_DIRECTORY}")
endif()
