profd_library(cli base languages proto)

add_executable(profctl main.c)
target_link_libraries(profctl cli)
install(TARGETS profctl)

install(FILES shell/profctl.bash RENAME profctl
  DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
# Under /usr, Debian's zsh looks in a folder of its own. The prefix is known only while installing.
install(CODE "
  set(folder site-functions)
  if(CMAKE_INSTALL_PREFIX STREQUAL /usr AND EXISTS /etc/debian_version)
    set(folder vendor-completions)
  endif()
  get_filename_component(data \"${CMAKE_INSTALL_DATADIR}\" ABSOLUTE BASE_DIR \"\${CMAKE_INSTALL_PREFIX}/\")
  file(INSTALL \"${CMAKE_CURRENT_SOURCE_DIR}/shell/_profctl\" DESTINATION \"\${data}/zsh/\${folder}\")")
