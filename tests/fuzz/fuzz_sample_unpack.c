#include "common/sample_pack.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static uint8_t record[PERF_RECORD_MAX_SIZE];
	struct sample_packer *packer = sample_packer_new(size % 2);
	struct cursor chunk = cursor_over((struct bytes){data, size}, false);

	while (packer && sample_unpack(packer, &chunk, record))
		continue;
	sample_packer_free(packer);
	return 0;
}
