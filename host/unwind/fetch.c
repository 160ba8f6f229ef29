#include "host/unwind/fetch.h"

size_t fetch_code(const struct arch *arch, const struct image *image, uint64_t address,
		  uint8_t *code, size_t size)
{
	struct bytes found = image_bytes_at(image, address);
	size_t count = MIN(found.size, size);

	memset(code, 0, size);
	if (!count)
		return 0;
	memcpy(code, found.data, count);
	if (arch->has_code_in_data_order && image->files.binary->big_endian)
		for (size_t at = 0; at + sizeof(uint32_t) <= size; at += sizeof(uint32_t))
			store_u32(code + at, load_u32(code + at, true), LITTLE_ENDIAN_ORDER);
	return count;
}
