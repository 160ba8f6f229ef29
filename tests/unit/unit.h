/* A unit test file is a list of TEST(name) { CU_ASSERT... } blocks; unit.c supplies main(). */
#pragma once

#include <CUnit/CUnit.h>

void unit_register(const char *name, CU_TestFunc function);

#define TEST(name)                                                                                 \
	static void test_##name(void);                                                             \
	__attribute__((constructor)) static void register_##name(void)                             \
	{                                                                                          \
		unit_register(#name, test_##name);                                                 \
	}                                                                                          \
	static void test_##name(void)
