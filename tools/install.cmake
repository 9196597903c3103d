# What `make install` and `make package` hold. Every link is relative, so the tree can be moved.
set(ICLAB_NAME_PREFIX "" CACHE STRING "Put before the name of each installed command, as in iclab-")
set(staged ${PROJECT_BINARY_DIR}/staged)

function(install_link target folder name)
  file(MAKE_DIRECTORY ${staged}/${folder})
  file(CREATE_LINK ${target} ${staged}/${folder}/${name} SYMBOLIC)
  install(FILES ${staged}/${folder}/${name} DESTINATION ${folder})
endfunction()

# Installs what a tool prints for `flag`.
function(install_printed tool flag folder name)
  install(CODE "
    file(MAKE_DIRECTORY \"${staged}/${folder}\")
    execute_process(COMMAND \"$<TARGET_FILE:${tool}>\" ${flag} ${ICLAB_NAME_PREFIX}${tool}
      OUTPUT_FILE \"${staged}/${folder}/${name}\" COMMAND_ERROR_IS_FATAL ANY)")
  install(FILES ${staged}/${folder}/${name} DESTINATION ${folder})
endfunction()

foreach(tool ${tools})
  set(name ${ICLAB_NAME_PREFIX}${tool})
  install(PROGRAMS $<TARGET_FILE:${tool}> DESTINATION bin RENAME ${name})
  install_link(../../../bin/${name} share/iclab/tools ${tool})  # for the recipes, which use the plain names
  install_printed(${tool} --man-page-of share/man/man1 ${name}.1)
  install_printed(${tool} --completion-of share/bash-completion/completions ${name})
endforeach()
foreach(script ${scripts})
  cmake_path(GET script FILENAME name)
  install_link(../share/iclab/recipes/${script} bin ${ICLAB_NAME_PREFIX}${name})
endforeach()
install(DIRECTORY ${PROJECT_SOURCE_DIR}/data/recipes ${PROJECT_SOURCE_DIR}/data/examples
  DESTINATION share/iclab USE_SOURCE_PERMISSIONS PATTERN __pycache__ EXCLUDE)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs DESTINATION share/doc/iclab)
install(FILES ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/LICENSE ${PROJECT_SOURCE_DIR}/CITATION.cff
  DESTINATION share/doc/iclab)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The iclab maintainers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Unix tools for studying how transformers learn in context")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "They draw tasks, train small transformers, take them apart and check theory against them.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "jq, make")
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
include(CPack)
