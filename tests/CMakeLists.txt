pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

function(add_cmocka_test name)
  add_executable(${name} ${ARGN})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/src ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(${name} PRIVATE tickfan_lib PkgConfig::CMOCKA)
  add_test(NAME ${name} COMMAND ${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES TIMEOUT 300)
endfunction()

# One program per file of unit/, and one per folder of sim/.
file(GLOB units CONFIGURE_DEPENDS unit/*.c)
foreach(source IN LISTS units)
  get_filename_component(name ${source} NAME_WE)
  add_cmocka_test(${name} ${source})
endforeach()

file(GLOB simulations CONFIGURE_DEPENDS LIST_DIRECTORIES true sim/*)
foreach(folder IN LISTS simulations)
  get_filename_component(name ${folder} NAME)
  file(GLOB parts CONFIGURE_DEPENDS ${folder}/*.c)
  add_cmocka_test(sim_${name} ${parts})
endforeach()

# Programs that the end-to-end tests start.
file(GLOB tools CONFIGURE_DEPENDS tools/*.c)
foreach(source IN LISTS tools)
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE tickfan_lib)
endforeach()
