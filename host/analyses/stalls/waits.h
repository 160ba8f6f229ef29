/* Decides which part of a task's time off the CPU is a delay, and not its own choice. */
#pragma once

#include "host/analyses/stalls/history.h"

enum {
	/* Interrupts are one delay if the task ran for less than this part of it between them. */
	INTERRUPT_GAP_SHARE = 16
};

/*
 * For a story whose stretches from `first` on are one time off the CPU: when the delay began.
 * Unless `is_named`, a wait for work that did not exist yet is no delay either.
 */
uint64_t delay_start(const struct history *history, const struct story *story, size_t first,
		     bool is_named);
