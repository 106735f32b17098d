profd_library(cli base proto)

add_executable(profctl main.c)
target_link_libraries(profctl cli)
install(TARGETS profctl)
