/* Go's table of functions, with the input as every one of its parts. */
#include "host/images/go/functions.h"

enum {
	ADDRESSES = 64
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cursor input = cursor_over((struct bytes){data, size}, false);
	struct go_table *table = NEW(struct go_table);
	struct go_module *module = &table->module;
	uint8_t choices = cursor_u8(&input);
	struct go_function function;

	module->big_endian = choices & 1;
	module->has_start_lines = choices & 2;
	module->instruction_size = choices & 4 ?: 1;
	module->function_count = choices >> 3;
	module->names = module->unit_files = module->file_names = module->values =
		module->functions = module->function_data =
			cursor_bytes(&input, cursor_left(&input));
	for (uint64_t address = 0; address < ADDRESSES; address++) {
		source_places places = {0};

		go_places(table, address, &places);
		if (go_function_at(table, address, &function))
			go_frame_size(table, &function, address);
		vector_free(&places);
	}
	go_table_free(table);
	return 0;
}
