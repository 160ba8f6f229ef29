#include "host/base/gzip.h"

#include <limits.h>
#define ZLIB_CONST
#include <zlib.h>

enum {
	LEVEL = 2, /* higher ones take several times as long for a few percent */
	GZIP_WINDOW = MAX_WBITS + 16,
	MEMORY_LEVEL = 8
};

static bool add_at_level(struct buffer *out, struct bytes bytes, int level, struct error *error)
{
	z_stream stream = {.next_in = bytes.data, .avail_in = (uInt)bytes.size};

	if (bytes.size > INT_MAX)
		return fail(error, "the export would exceed 2 GiB; narrow it with --time or -e");
	int status = deflateInit2(&stream, level, Z_DEFLATED, GZIP_WINDOW, MEMORY_LEVEL,
				  Z_DEFAULT_STRATEGY);

	if (status == Z_OK) {
		stream.avail_out = (uInt)deflateBound(&stream, bytes.size);
		stream.next_out = (Bytef *)buffer_room(out, stream.avail_out);
		status = deflate(&stream, Z_FINISH);
		out->size += stream.total_out;
		deflateEnd(&stream);
	}
	return status == Z_STREAM_END ||
	       fail(error, "cannot compress the export: %s", zError(status));
}

bool gzip_add(struct buffer *out, struct bytes bytes, struct error *error)
{
	return add_at_level(out, bytes, LEVEL, error);
}

bool gzip_add_smallest(struct buffer *out, struct bytes bytes, struct error *error)
{
	return add_at_level(out, bytes, Z_BEST_COMPRESSION, error);
}
