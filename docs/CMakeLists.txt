# The man pages are made from the manual, so each fact is written once.
find_program(LOWDOWN lowdown REQUIRED)

function(profd_man_page name section page summary)
  set(script ${CMAKE_CURRENT_SOURCE_DIR}/man-page.awk)
  set(source ${CMAKE_CURRENT_SOURCE_DIR}/${page})
  set(output ${name}.${section})
  add_custom_command(OUTPUT ${output}.gz DEPENDS ${script} ${source}
    COMMAND awk -v name=${name} -v "summary=${summary}" -f ${script} ${source} > ${output}.md
    COMMAND ${LOWDOWN} -s -Tman --out-no-smarty --parse-no-autolink --parse-no-super
      -M title=${name} -M section=${section} -M "source=profd ${PROJECT_VERSION}"
      -o ${output} ${output}.md
    COMMAND gzip -9nf ${output}
    VERBATIM)
  add_custom_target(man-${name} ALL DEPENDS ${output}.gz)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${output}.gz
    DESTINATION ${CMAKE_INSTALL_MANDIR}/man${section})
endfunction()

profd_man_page(profctl 1 commands.md "control the always-on profiler and read its history")
profd_man_page(profd.yaml 5 settings.md "settings of the always-on profiler")
profd_man_page(profd 8 daemon.md "always-on profiler")

install(DIRECTORY ./ TYPE DOC FILES_MATCHING PATTERN *.md PATTERN *.svg PATTERN *.png)
install(FILES ${PROJECT_SOURCE_DIR}/CHANGELOG.md TYPE DOC)
