#pragma once

/* Keeps the key out of the environment, which lies on every process's stack and so in its dumps. */

#include "common/util.h"

#define KEY_VARIABLE "TRACEWIRE_KEY"

/* Unsetting alone would leave the text where the kernel put it. */
static inline void erase_variable(const char *name)
{
	char *value = getenv(name);

	if (value) {
		explicit_bzero(value, strlen(value));
		unsetenv(name);
	}
}
