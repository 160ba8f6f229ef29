#include "host/images/elf/lines.h"

#include <dwarf.h>

struct line_row {
	uint32_t offset; /* from the start of its sequence */
	uint32_t file, line;
};

struct line_file {
	const char *name;
	uint64_t directory;
	char *path;
};

typedef VECTOR(struct line_file) file_list;

struct line_table {
	const char *compile_directory;
	file_list directories, files;
	VECTOR(struct line_row) rows;
	range_table sequences; /* value: first row << 32 | row count */
};

struct line_header {
	const struct line_sections *sections;
	unsigned version, offset_size;
	unsigned instruction_size, line_range, opcode_base;
	int line_base;
	struct bytes operand_counts;
};

struct line_state {
	uint64_t address, sequence_start;
	uint32_t file, line;
	size_t first_row;
};

static int64_t read_signed(struct cursor *cursor)
{
	const uint8_t *start = cursor->at;
	uint64_t value = cursor_varint(cursor);
	size_t bits = 7 * (size_t)(cursor->at - start);

	if (bits && bits < 64 && (value >> (bits - 1)))
		value |= UINT64_MAX << bits;
	return (int64_t)value;
}

static const char *string_at(struct bytes section, uint64_t offset)
{
	struct cursor cursor = cursor_over(section, false);

	cursor_skip(&cursor, offset);
	return cursor_string(&cursor);
}

static void read_form(struct cursor *cursor, const struct line_header *header, uint64_t form,
		      const char **text, uint64_t *number)
{
	switch (form) {
	case DW_FORM_string:
		*text = cursor_string(cursor);
		break;
	case DW_FORM_line_strp:
		*text = string_at(header->sections->line_str,
				  cursor_uint(cursor, header->offset_size));
		break;
	case DW_FORM_strp:
		*text = string_at(header->sections->str, cursor_uint(cursor, header->offset_size));
		break;
	case DW_FORM_udata:
		*number = cursor_varint(cursor);
		break;
	case DW_FORM_data1:
		*number = cursor_u8(cursor);
		break;
	case DW_FORM_data2:
		*number = cursor_u16(cursor);
		break;
	case DW_FORM_data4:
		*number = cursor_u32(cursor);
		break;
	case DW_FORM_data8:
		*number = cursor_u64(cursor);
		break;
	case DW_FORM_data16:
		cursor_skip(cursor, 16);
		break;
	case DW_FORM_block:
		cursor_skip(cursor, cursor_varint(cursor));
		break;
	default:
		cursor->overrun = true;
	}
}

/* Version 5 describes the fields of its entries. */
static void read_described_entries(struct cursor *cursor, const struct line_header *header,
				   file_list *list)
{
	unsigned field_count = cursor_u8(cursor);
	struct cursor first_field = *cursor;

	for (unsigned i = 0; i < 2 * field_count; i++)
		cursor_varint(cursor);
	for (uint64_t left = cursor_varint(cursor); left && field_count; left--) {
		struct cursor fields = first_field;
		struct line_file entry = {0};

		for (unsigned i = 0; i < field_count; i++) {
			uint64_t content = cursor_varint(&fields), number = 0;
			const char *text = NULL;

			read_form(cursor, header, cursor_varint(&fields), &text, &number);
			if (content == DW_LNCT_path)
				entry.name = text;
			else if (content == DW_LNCT_directory_index)
				entry.directory = number;
		}
		if (cursor->overrun)
			return;
		vector_push(list, entry);
	}
}

/* Before version 5, both lists count from 1. */
static void read_fixed_entries(struct cursor *cursor, struct line_table *table)
{
	const char *name;

	vector_push(&table->directories, (struct line_file){.name = table->compile_directory});
	while (*(name = cursor_string(cursor)))
		vector_push(&table->directories, (struct line_file){.name = name});
	vector_push(&table->files, (struct line_file){0});
	while (*(name = cursor_string(cursor))) {
		vector_push(&table->files,
			    (struct line_file){.name = name, .directory = cursor_varint(cursor)});
		cursor_varint(cursor); /* time */
		cursor_varint(cursor); /* size */
	}
}

/* Leaves the cursor around the line program. */
static bool read_header(struct cursor *unit, struct line_header *header, struct line_table *table)
{
	uint64_t length = cursor_u32(unit);

	header->offset_size = length == UINT32_MAX ? 8 : 4;
	if (length == UINT32_MAX)
		length = cursor_u64(unit);
	*unit = cursor_over(cursor_bytes(unit, length), unit->big_endian);
	header->version = cursor_u16(unit);
	if (header->version >= 5)
		cursor_skip(unit, 2); /* address and segment sizes */

	struct cursor cursor = cursor_over(
		cursor_bytes(unit, cursor_uint(unit, header->offset_size)), unit->big_endian);

	header->instruction_size = cursor_u8(&cursor);
	cursor_skip(&cursor, header->version >= 4 ? 2 : 1); /* operation count, default is_stmt */
	header->line_base = (cursor_u8(&cursor) ^ 0x80) - 0x80;
	header->line_range = cursor_u8(&cursor);
	header->opcode_base = cursor_u8(&cursor);
	header->operand_counts = cursor_bytes(&cursor, header->opcode_base - 1);
	if (cursor.overrun || !header->line_range || header->version < 2 || header->version > 5)
		return false;
	if (header->version == 5) {
		read_described_entries(&cursor, header, &table->directories);
		read_described_entries(&cursor, header, &table->files);
	} else {
		read_fixed_entries(&cursor, table);
	}
	return true;
}

static void add_row(struct line_table *table, struct line_state *state)
{
	if (table->rows.count == state->first_row) {
		state->sequence_start = state->address;
	} else {
		const struct line_row *last = &vector_last(&table->rows);

		if (last->file == state->file && last->line == state->line)
			return;
		if (state->sequence_start + last->offset == state->address)
			table->rows.count--; /* the last row at an address holds */
	}
	vector_push(&table->rows,
		    (struct line_row){(uint32_t)(state->address - state->sequence_start),
				      state->file, state->line});
}

static void end_sequence(struct line_table *table, struct line_state *state)
{
	size_t count = table->rows.count - state->first_row;

	if (count && !is_discarded_address(state->sequence_start))
		ranges_add(&table->sequences, state->sequence_start, state->address,
			   (uint64_t)state->first_row << 32 | count);
	*state = (struct line_state){.file = 1, .line = 1, .first_row = table->rows.count};
}

static void run_extended(struct cursor *program, struct line_table *table, struct line_state *state)
{
	struct cursor operands =
		cursor_over(cursor_bytes(program, cursor_varint(program)), program->big_endian);
	uint8_t opcode = cursor_u8(&operands);

	if (opcode == DW_LNE_end_sequence)
		end_sequence(table, state);
	else if (opcode == DW_LNE_set_address)
		state->address = cursor_uint(&operands, cursor_left(&operands));
}

static void run_standard(struct cursor *program, const struct line_header *header, unsigned opcode,
			 struct line_table *table, struct line_state *state)
{
	switch (opcode) {
	case DW_LNS_copy:
		add_row(table, state);
		break;
	case DW_LNS_advance_pc:
		state->address += cursor_varint(program) * header->instruction_size;
		break;
	case DW_LNS_advance_line:
		state->line += (uint32_t)read_signed(program);
		break;
	case DW_LNS_set_file:
		state->file = (uint32_t)cursor_varint(program);
		break;
	case DW_LNS_const_add_pc:
		state->address += (uint64_t)((255 - header->opcode_base) / header->line_range) *
				  header->instruction_size;
		break;
	case DW_LNS_fixed_advance_pc:
		state->address += cursor_u16(program);
		break;
	default:
		for (unsigned i = 0; i < header->operand_counts.data[opcode - 1]; i++)
			cursor_varint(program);
	}
}

static void run_program(struct cursor *program, const struct line_header *header,
			struct line_table *table)
{
	struct line_state state = {.file = 1, .line = 1};

	while (cursor_left(program)) {
		unsigned opcode = cursor_u8(program);

		if (opcode >= header->opcode_base) {
			unsigned step = opcode - header->opcode_base;

			state.address +=
				(uint64_t)(step / header->line_range) * header->instruction_size;
			state.line += header->line_base + step % header->line_range;
			add_row(table, &state);
		} else if (opcode == 0) {
			run_extended(program, table, &state);
		} else {
			run_standard(program, header, opcode, table, &state);
		}
	}
	ranges_sort(&table->sequences);
}

struct line_table *line_table_read(const struct line_sections *sections, uint64_t offset,
				   const char *compile_directory)
{
	struct line_table *table = NEW(struct line_table);
	struct cursor cursor = cursor_over(sections->line, sections->big_endian);
	struct line_header header = {.sections = sections};

	table->compile_directory = compile_directory;
	cursor_skip(&cursor, offset);
	if (read_header(&cursor, &header, table))
		run_program(&cursor, &header, table);
	return table;
}

static char *join_path(const char *directory, const char *name)
{
	if (name[0] == '/' || !directory || !*directory)
		return duplicate_text(name);
	return format_text("%s/%s", directory, name);
}

const char *line_table_file(struct line_table *table, uint64_t index)
{
	if (index >= table->files.count || !table->files.items[index].name)
		return NULL;

	struct line_file *file = &table->files.items[index];

	if (!file->path) {
		bool listed = file->directory < table->directories.count;
		AUTO_FREE char *path = join_path(
			listed ? table->directories.items[file->directory].name : NULL, file->name);

		/* Directory 0 is the compile directory itself. */
		file->path = join_path(file->directory ? table->compile_directory : NULL, path);
	}
	return file->path;
}

bool line_table_find(struct line_table *table, uint64_t address, const char **file, unsigned *line)
{
	const struct range *sequence = ranges_find(&table->sequences, address);

	if (!sequence)
		return false;

	const struct line_row *row = &table->rows.items[sequence->value >> 32];

	for (size_t count = (uint32_t)sequence->value; count > 1;) {
		size_t half = count / 2;

		if (row[half].offset <= address - sequence->start)
			row += half;
		count -= half;
	}
	*file = line_table_file(table, row->file);
	*line = row->line;
	return true;
}

void line_table_free(struct line_table *table)
{
	if (!table)
		return;
	vector_for_each(file, &table->files)
		free(file->path);
	vector_free(&table->files);
	vector_free(&table->directories);
	vector_free(&table->rows);
	vector_free(&table->sequences);
	free(table);
}
