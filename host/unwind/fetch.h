/* Reads an image's instructions in the form that an architecture's hooks take. */
#pragma once

#include "host/unwind/arch.h"

/* Pads the code with zeros to `size`. Returns how much of it the image has. */
size_t fetch_code(const struct arch *arch, const struct image *image, uint64_t address,
		  uint8_t *code, size_t size);
