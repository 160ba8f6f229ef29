/* The headings that `profile` and `top` share. */
#pragma once

#include "host/analyses/profile/stack_tree.h"

static inline const char *profile_key_heading(enum profile_key key)
{
	static const char *const headings[] = {"FUNCTION", "LINE", "MODULE", "THREAD", "CPU"};

	return headings[key];
}
