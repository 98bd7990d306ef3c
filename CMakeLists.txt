cmake_minimum_required(VERSION 3.18)
project(tickfan VERSION 0.1.0 LANGUAGES C)

option(TICKFAN_TESTS "Build the test programs" OFF)
option(TICKFAN_BENCH "Build the benchmark programs" OFF)
set(TICKFAN_SANITIZE "" CACHE STRING "Value for -fsanitize=, such as address,undefined")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
# The sanitizers cannot see a breach of strict aliasing, so the optimiser must not rely on it.
set(CMAKE_C_FLAGS_RELEASE
    "-O2 -D_FORTIFY_SOURCE=2 -fstack-protector-strong -fno-strict-aliasing -fno-plt")
# A message or a frame passes through many small files. Clang would need another linker for this.
if(CMAKE_C_COMPILER_ID STREQUAL GNU)
  set(CMAKE_INTERPROCEDURAL_OPTIMIZATION_RELEASE ON)
endif()
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_compile_definitions(_GNU_SOURCE)
add_compile_options(
  -Wall -Wextra -Werror -Wshadow -Wconversion -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes
  -Wvla -Wno-missing-field-initializers -Wno-format-truncation -fno-math-errno
  "-fmacro-prefix-map=${PROJECT_SOURCE_DIR}/=")
# clang-tidy reads these flags too, and clang 14 does not know all of gcc's.
add_compile_options($<$<C_COMPILER_ID:Clang>:-Wno-unknown-warning-option>)
if(TICKFAN_SANITIZE)
  add_compile_options(-fsanitize=${TICKFAN_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${TICKFAN_SANITIZE})
endif()

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(LIBS REQUIRED IMPORTED_TARGET rdkafka hiredis libprotobuf-c jansson
                  libutf8proc libxxhash libcrypto libcurl libsystemd zlib)
find_library(EV_LIBRARY ev REQUIRED)
find_library(HTTP_PARSER_LIBRARY http_parser REQUIRED)

# All but main() is one library, so that tests and benchmarks link the production code.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.c)
list(FILTER sources EXCLUDE REGEX "src/app/main\\.c$")
add_library(tickfan_lib STATIC ${sources})
target_include_directories(tickfan_lib PUBLIC include)
target_compile_definitions(tickfan_lib PUBLIC TICKFAN_VERSION="${PROJECT_VERSION}")
target_link_libraries(tickfan_lib PUBLIC PkgConfig::LIBS ${EV_LIBRARY} ${HTTP_PARSER_LIBRARY}
                      Threads::Threads m)

# A folder that generates code or looks for an optional library does so in its own build.cmake.
file(GLOB folder_rules CONFIGURE_DEPENDS src/*/build.cmake)
foreach(rules IN LISTS folder_rules)
  include(${rules})
endforeach()

include(conf/install.cmake)

if(TICKFAN_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(TICKFAN_BENCH)
  add_subdirectory(bench)
endif()
