#include "host/images/go/functions.h"

#define ABSENT UINT32_MAX

enum {
	INDEX_ENTRY_SIZE = 8,
	FLAG_TOP_FRAME = 1,
	FLAG_WRITES_SP = 2,
	/* Places in a function's two lists of further tables. */
	INLINE_INDEXES_PLACE = 2,
	INLINE_TREE_PLACE = 3,
	/* A damaged tree may run in a circle. */
	MAX_INLINE_DEPTH = 256,
};

static const char *text_at(const struct go_module *module, struct bytes table, uint32_t offset)
{
	struct cursor cursor = go_cursor(module, table, offset);

	return cursor_string(&cursor);
}

static uint32_t take_from_list(struct cursor *record, uint32_t count, unsigned place,
			       uint32_t otherwise)
{
	struct cursor list =
		cursor_over(cursor_array(record, count, sizeof(uint32_t)), record->big_endian);

	cursor_array(&list, place, sizeof(uint32_t));
	uint32_t value = cursor_u32(&list);

	return list.overrun ? otherwise : value;
}

static uint64_t function_start(const struct go_module *module, uint64_t index)
{
	struct cursor entry = go_cursor(module, module->functions, index * INDEX_ENTRY_SIZE);

	return module->text + cursor_u32(&entry);
}

static bool read_function(const struct go_module *module, uint64_t index,
			  struct go_function *function)
{
	struct cursor entry = go_cursor(module, module->functions, index * INDEX_ENTRY_SIZE);

	function->start = module->text + cursor_u32(&entry);
	struct cursor record = go_cursor(module, module->functions, cursor_u32(&entry));

	function->end = module->text + cursor_u32(&entry);
	cursor_skip(&record, sizeof(uint32_t)); /* its start again */
	function->name = text_at(module, module->names, cursor_u32(&record));
	cursor_skip(&record, 2 * sizeof(uint32_t)); /* about arguments and deferred calls */
	function->frame_sizes = cursor_u32(&record);
	function->files = cursor_u32(&record);
	function->lines = cursor_u32(&record);
	uint32_t value_tables = cursor_u32(&record);

	function->unit = cursor_u32(&record);
	function->start_line = module->has_start_lines ? cursor_u32(&record) : 0;
	cursor_skip(&record, 1); /* its kind */
	uint8_t flags = cursor_u8(&record);

	function->is_top = flags & FLAG_TOP_FRAME;
	function->writes_sp = flags & FLAG_WRITES_SP;
	cursor_skip(&record, 1);
	uint8_t data_tables = cursor_u8(&record);

	function->inline_indexes = take_from_list(&record, value_tables, INLINE_INDEXES_PLACE, 0);
	function->inline_tree = take_from_list(&record, data_tables, INLINE_TREE_PLACE, ABSENT);
	return !record.overrun && function->frame_sizes && *function->name;
}

bool go_function_at(const struct go_table *table, uint64_t address, struct go_function *function)
{
	uint64_t low = 0, high = table->module.function_count;

	while (high - low > 1) {
		uint64_t middle = low + (high - low) / 2;

		if (function_start(&table->module, middle) <= address)
			low = middle;
		else
			high = middle;
	}
	return read_function(&table->module, low, function) && function->start <= address &&
	       address < function->end;
}

/* 0 if there is none. */
static uint64_t start_of(const struct go_module *module, const char *name)
{
	struct go_function function;

	for (uint64_t i = 0; i < module->function_count; i++) {
		if (read_function(module, i, &function) && go_function_is(&function, name))
			return function.start;
	}
	return 0;
}

struct go_table *go_table_new(const struct elf_file *file)
{
	struct go_table table = {0};

	if (!go_module_find(file, &table.module))
		return NULL;
	table.goexit = start_of(&table.module, "runtime.goexit");
	table.is_before_1_21 = !start_of(&table.module, "runtime.(*unwinder).next");
	return duplicate(&table, sizeof(table));
}

void go_table_free(struct go_table *table)
{
	if (table)
		map_free(&table->symbols, free);
	free(table);
}

/* A table lists each change of the value, from -1, and how much code the new value holds for. */
static struct go_value value_at(const struct go_module *module, const struct go_function *function,
				uint32_t table, uint64_t address)
{
	struct cursor steps = go_cursor(module, module->values, table);
	uint64_t start = function->start;
	uint32_t value = UINT32_MAX;

	for (bool first = true; table && !steps.overrun; first = false) {
		uint32_t zigzag = (uint32_t)cursor_varint(&steps);

		if (!zigzag && !first)
			break;
		value += zigzag >> 1 ^ -(zigzag & 1);
		uint64_t end = start + cursor_varint(&steps) * module->instruction_size;

		if (address < end)
			return (struct go_value){(int32_t)value, start, end};
		start = end;
	}
	return (struct go_value){.value = -1};
}

struct go_value go_frame_size(const struct go_table *table, const struct go_function *function,
			      uint64_t address)
{
	return value_at(&table->module, function, function->frame_sizes, address);
}

struct source_place go_line(const struct go_table *table, const struct go_function *function,
			    uint64_t address)
{
	const struct go_module *module = &table->module;
	int32_t file = value_at(module, function, function->files, address).value;
	int32_t line = value_at(module, function, function->lines, address).value;
	struct cursor entry =
		go_cursor(module, module->unit_files,
			  ((uint64_t)function->unit + (uint32_t)file) * sizeof(uint32_t));
	const char *name = text_at(module, module->file_names, cursor_u32(&entry));

	if (file < 0 || line < 0 || entry.overrun || !*name)
		return (struct source_place){0};
	return (struct source_place){.file = name, .line = (unsigned)line};
}

/* If the code was inlined, names its function and moves the address to a place of its call. */
static bool leave_inlined(const struct go_module *module, const struct go_function *function,
			  uint64_t *address, struct source_place *place)
{
	int32_t index = value_at(module, function, function->inline_indexes, *address).value;
	/* The name and the call's place follow 4 or 12 other bytes, in entries of 16 or 20. */
	uint64_t offset =
		function->inline_tree +
		(module->has_start_lines ? 16 * (uint64_t)index + 4 : 20 * (uint64_t)index + 12);
	struct cursor entry = go_cursor(module, module->function_data, offset);
	const char *name = text_at(module, module->names, cursor_u32(&entry));
	uint32_t call = cursor_u32(&entry);
	unsigned start_line = module->has_start_lines ? cursor_u32(&entry) : 0;

	if (index < 0 || function->inline_tree == ABSENT || entry.overrun)
		return false;
	place->function = name;
	place->definition.line = start_line;
	place->instance = offset;
	*address = function->start + call;
	return true;
}

static const struct symbol *symbol_of(struct go_table *table, const struct go_function *function)
{
	struct symbol *symbol = map_get(&table->symbols, function->start);

	if (!symbol) {
		symbol = NEW(struct symbol);
		*symbol = (struct symbol){.name = function->name,
					  .address = function->start,
					  .size = function->end - function->start,
					  .global = true};
		map_put(&table->symbols, function->start, symbol);
	}
	return symbol;
}

const struct symbol *go_places(struct go_table *table, uint64_t address, source_places *places)
{
	struct go_function function;
	bool inlined = true;

	if (!table || !go_function_at(table, address, &function))
		return NULL;
	for (unsigned depth = 0; inlined; depth++) {
		struct source_place place = go_line(table, &function, address);

		place.function = function.name;
		place.definition.line = function.start_line;
		place.definition.external = true; /* a name includes its package's path */
		inlined = depth < MAX_INLINE_DEPTH &&
			  leave_inlined(&table->module, &function, &address, &place);
		vector_push(places, place);
	}
	return symbol_of(table, &function);
}
