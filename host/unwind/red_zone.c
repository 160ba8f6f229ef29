#include "host/unwind/red_zone.h"

enum {
	/* How far up the frame the original of the copy is sought. */
	SEARCHED_BYTES = 2048,
};

/*
 * The original is the first word to point at a return address from this very function. The bytes
 * before it are the function's own, so they hold none that an earlier call left.
 */
bool red_zone_find_cfa(const struct frame_state *state, const struct rule *rule,
		       struct image *image, uint64_t address, uint64_t *cfa)
{
	const struct arch *arch = state->arch;
	const struct range *function = image_function_bounds(image, address);
	const uint64_t sp = state->registers[arch->sp_slot];
	const uint64_t bias = state->registers[arch->pc_slot] - address;
	uint64_t word, return_address;

	if (!function || !arch->calls_function)
		return false;
	for (uint64_t at = sp;
	     at - sp < SEARCHED_BYTES && frame_load(state, at, arch->word_size, &word);
	     at += arch->word_size) {
		*cfa = word + (uint64_t)rule->cfa_offset;
		if (word > at &&
		    frame_load(state, *cfa - arch->word_size, arch->word_size, &return_address) &&
		    arch->calls_function(image, return_address - bias, function->start))
			return true;
	}
	return false;
}
