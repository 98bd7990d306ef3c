# A file of src/ with a header beside it is shared; any other is the program bench_NAME.
file(GLOB headers CONFIGURE_DEPENDS src/*.h)
file(GLOB programs CONFIGURE_DEPENDS src/*.c)
list(TRANSFORM headers REPLACE "\\.h$" ".c" OUTPUT_VARIABLE shared)
list(REMOVE_ITEM programs ${shared})

add_library(bench_lib STATIC ${shared})
target_link_libraries(bench_lib PUBLIC tickfan_lib)

foreach(source IN LISTS programs)
  get_filename_component(name ${source} NAME_WE)
  add_executable(bench_${name} ${source})
  target_link_libraries(bench_${name} PRIVATE bench_lib)
endforeach()
