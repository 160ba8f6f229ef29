/* Expands a frame of any codec, which only the host needs to do (frame.h). */
#include <lz4.h>
#include <zstd.h>

#include "common/frame.h"

size_t frame_plain_size(const struct frame *frame)
{
	struct cursor payload = cursor_over(frame->payload, LITTLE_ENDIAN_ORDER);
	size_t size = frame->codec == CODEC_NONE ? frame->payload.size : cursor_u32(&payload);

	return size <= FRAME_MAX_PAYLOAD ? size : 0;
}

bool frame_expand(const struct frame *frame, uint8_t *plain)
{
	size_t size = frame_plain_size(frame);

	if (!size)
		return frame->codec == CODEC_NONE;
	if (frame->codec == CODEC_NONE) {
		memcpy(plain, frame->payload.data, size);
		return true;
	}
	const char *block = (const char *)frame->payload.data + sizeof(uint32_t);
	size_t block_size = frame->payload.size - sizeof(uint32_t);

	if (frame->codec == CODEC_ZSTD)
		return ZSTD_decompress(plain, size, block, block_size) == size;
	return LZ4_decompress_safe(block, (char *)plain, (int)block_size, (int)size) == (int)size;
}
