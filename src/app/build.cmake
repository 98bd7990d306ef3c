# Each src/app/cmd_NAME.c becomes a row of commands.def, which main.c turns into its table.
file(GLOB command_files CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/cmd_*.c)
set(command_rows "")
foreach(command_file IN LISTS command_files)
  string(REGEX REPLACE ".*/cmd_(.*)\\.c$" "COMMAND(\\1)\n" command_row ${command_file})
  string(APPEND command_rows ${command_row})
endforeach()
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/app/commands.def CONTENT "${command_rows}")

add_executable(tickfan ${CMAKE_CURRENT_LIST_DIR}/main.c)
target_include_directories(tickfan PRIVATE ${PROJECT_BINARY_DIR}/generated/app)
target_link_libraries(tickfan PRIVATE tickfan_lib)
set_target_properties(tickfan PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
