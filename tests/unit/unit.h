/* cmocka, with the headers that it expects first. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

/* Defines a test without the state argument that none of ours uses. */
#define TEST(name) static void name(void **state __attribute__((unused)))
