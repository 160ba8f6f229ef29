/*
 * Tells from the next few instructions whether interrupted x86-64 code has its frame. Prologues and
 * epilogues are short, so this needs only the code around a sample, and no function's bounds.
 */
#pragma once

#include "host/images/jit_process.h"
#include "host/unwind/arch.h"

enum frame_ahead {
	AHEAD_NO_CODE,
	AHEAD_UNCLEAR,
	AHEAD_FRAMED,
	AHEAD_FRAMELESS, /* and the return address is not in its usual place */
	AHEAD_FOUND_RULE,
};

enum frame_ahead frame_ahead(const struct jit_view *view, const struct arch *arch, uint64_t address,
			     struct rule *rule);
