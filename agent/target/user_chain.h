/*
 * A dump holds only the stack that a thread is on. The kernel's walk by frame pointers can lead on
 * to another, as from Go's system stack to its goroutine, so it is taken too, and kept if it does.
 */
#pragma once

#include "agent/arch/arch.h"
#include "common/sample_pack.h"

/*
 * Cuts the user part out of the sample's call chain if it tells no more than the dump. `sample`
 * lies in `record`, of which `copy` is the filtered form. Gives what is left of the copy, and
 * moves the shape with it.
 */
struct bytes user_chain_trim(const struct user_registers *registers, struct bytes record,
			     const struct perf_sample *sample, uint8_t *copy,
			     struct sample_shape *shape);
