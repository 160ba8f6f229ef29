/* Runs the tests whose names contain the first argument, and prints one line for each. */
#include "tests/unit/unit.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static CU_pSuite suite;

void unit_register(const char *name, CU_TestFunc function)
{
	if (!suite && CU_initialize_registry() == CUE_SUCCESS)
		suite = CU_add_suite("unit", NULL, NULL);
	if (!CU_add_test(suite, name, function)) {
		fprintf(stderr, "cannot register test %s: %s\n", name, CU_get_error_msg());
		exit(EXIT_FAILURE);
	}
}

static bool run_test(CU_pTest test)
{
	CU_run_test(suite, test);
	for (CU_pFailureRecord failure = CU_get_failure_list(); failure; failure = failure->pNext)
		printf("%s:%u: %s\n", failure->strFileName, failure->uiLineNumber,
		       failure->strCondition);
	if (CU_get_number_of_asserts() == 0)
		printf("%s asserts nothing\n", test->pName);

	bool passed = CU_get_number_of_asserts() > 0 && CU_get_number_of_failure_records() == 0;
	printf("%s %s\n", passed ? "PASS" : "FAIL", test->pName);
	return passed;
}

int main(int argc, char **argv)
{
	unsigned run = 0;
	unsigned failed = 0;

	setvbuf(stdout, NULL, _IOLBF, 0);
	for (CU_pTest test = suite->pTest; test; test = test->pNext) {
		if (argc > 1 && !strstr(test->pName, argv[1]))
			continue;
		run++;
		failed += !run_test(test);
	}
	CU_cleanup_registry();
	if (run == 0)
		fprintf(stderr, "no test name contains '%s'\n", argv[1]);
	return run > 0 && failed == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
