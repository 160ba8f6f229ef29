#include "host/exports/parquet/file.h"

#include <zstd.h>

#include "host/exports/parquet/thrift.h"
#include "version.h"

#define MAGIC "PAR1"

enum {
	PAGE_SIZE = 256 << 10,
	MOST_PAGE_ROWS = 1 << 16,
	/* A group is what one of an engine's tasks reads, and what is held here until it is whole.
	 */
	ROW_GROUP_SIZE = 8 << 20,
	COMPRESSION_LEVEL = 1
};

/* The numbers of parquet.thrift: its values, and then the fields of each of its structures. */
enum {
	FORMAT_VERSION = 1,
	TYPE_INT64 = 2,
	TYPE_BYTE_ARRAY = 6,
	CONVERTED_UTF8 = 0,
	REPETITION_OPTIONAL = 1,
	ENCODING_PLAIN = 0,
	ENCODING_RLE = 3,
	PACKED_BY_ZSTD = 6,
	KIND_DATA_PAGE = 0,

	PAGE_KIND = 1,
	PAGE_UNCOMPRESSED_SIZE = 2,
	PAGE_COMPRESSED_SIZE = 3,
	PAGE_DATA_HEADER = 5,

	DATA_VALUE_COUNT = 1,
	DATA_ENCODING = 2,
	DATA_DEFINITION_ENCODING = 3,
	DATA_REPETITION_ENCODING = 4,

	CHUNK_FILE_OFFSET = 2,
	CHUNK_COLUMN = 3,

	COLUMN_TYPE = 1,
	COLUMN_ENCODINGS = 2,
	COLUMN_PATH = 3,
	COLUMN_CODEC = 4,
	COLUMN_VALUE_COUNT = 5,
	COLUMN_UNCOMPRESSED_SIZE = 6,
	COLUMN_COMPRESSED_SIZE = 7,
	COLUMN_DATA_OFFSET = 9,

	GROUP_CHUNKS = 1,
	GROUP_UNCOMPRESSED_SIZE = 2,
	GROUP_ROW_COUNT = 3,

	ELEMENT_TYPE = 1,
	ELEMENT_REPETITION = 3,
	ELEMENT_NAME = 4,
	ELEMENT_CHILD_COUNT = 5,
	ELEMENT_CONVERTED_TYPE = 6,

	FOOTER_VERSION = 1,
	FOOTER_SCHEMA = 2,
	FOOTER_ROW_COUNT = 3,
	FOOTER_GROUPS = 4,
	FOOTER_CREATED_BY = 6,
};

/* One column of the row group at hand. */
struct column_chunk {
	struct buffer pages; /* those that are finished */
	uint64_t uncompressed_size;
	/* The open page. */
	size_t row_count;
	struct buffer present; /* a bit for each row that is not NULL */
	struct buffer values;
};

struct parquet_file {
	const struct sql_table *table;
	struct output *output;
	size_t column_count;
	struct column_chunk chunks[SQL_MAX_COLUMNS];
	uint64_t row_count, group_row_count;
	size_t group_size, group_count;
	struct buffer groups; /* their descriptions, for the end of the file */
	struct buffer page, packed;
	ZSTD_CCtx *compressor;
};

struct parquet_file *parquet_file_new(const struct sql_table *table, struct output *output)
{
	struct parquet_file *file = NEW(struct parquet_file);

	file->table = table;
	file->output = output;
	file->column_count = sql_column_count(table);
	file->compressor = ZSTD_createCCtx();
	if (!file->compressor)
		output->failure = ENOMEM;
	ADD_LITERAL(&output->buffer, MAGIC);
	return file;
}

static void add_page_header(struct buffer *out, size_t row_count, size_t size, size_t packed_size)
{
	thrift_i32(out, PAGE_KIND, KIND_DATA_PAGE);
	thrift_i32(out, PAGE_UNCOMPRESSED_SIZE, size);
	thrift_i32(out, PAGE_COMPRESSED_SIZE, packed_size);
	thrift_field(out, PAGE_DATA_HEADER, THRIFT_STRUCT);
	thrift_i32(out, DATA_VALUE_COUNT, row_count);
	thrift_i32(out, DATA_ENCODING, ENCODING_PLAIN);
	thrift_i32(out, DATA_DEFINITION_ENCODING, ENCODING_RLE);
	thrift_i32(out, DATA_REPETITION_ENCODING, ENCODING_RLE);
	thrift_end(out);
	thrift_end(out);
}

/* The definition levels, as their size and one bit-packed run, and then the values. */
static void lay_out_page(struct buffer *page, const struct column_chunk *chunk)
{
	page->size = 0;
	buffer_fill(page, 0, sizeof(uint32_t));
	varint_add(page, chunk->present.size << 1 | 1);
	buffer_add(page, chunk->present.data, chunk->present.size);
	store_u32(page->data, (uint32_t)(page->size - sizeof(uint32_t)), LITTLE_ENDIAN_ORDER);
	buffer_add(page, chunk->values.data, chunk->values.size);
}

static void finish_page(struct parquet_file *file, struct column_chunk *chunk)
{
	struct buffer *page = &file->page;
	size_t start = chunk->pages.size;

	if (!chunk->row_count || file->output->failure)
		return;
	lay_out_page(page, chunk);
	size_t room = ZSTD_compressBound(page->size);
	size_t size = ZSTD_compressCCtx(file->compressor, buffer_room(&file->packed, room), room,
					page->data, page->size, COMPRESSION_LEVEL);

	if (ZSTD_isError(size)) {
		file->output->failure = ENOMEM;
		return;
	}
	add_page_header(&chunk->pages, chunk->row_count, page->size, size);
	chunk->uncompressed_size += chunk->pages.size - start + page->size;
	buffer_add(&chunk->pages, file->packed.data, size);
	file->group_size += size;
	chunk->row_count = chunk->present.size = chunk->values.size = 0;
}

static unsigned type_of(const struct sql_column *column)
{
	return column->is_text ? TYPE_BYTE_ARRAY : TYPE_INT64;
}

static void describe_chunk(struct parquet_file *file, size_t position)
{
	const struct sql_column *column = sql_column_at(file->table, position);
	const struct column_chunk *chunk = &file->chunks[position];
	struct buffer *out = &file->groups;

	thrift_i64(out, CHUNK_FILE_OFFSET, 0);
	thrift_field(out, CHUNK_COLUMN, THRIFT_STRUCT);
	thrift_i32(out, COLUMN_TYPE, type_of(column));
	thrift_list(out, COLUMN_ENCODINGS, THRIFT_I32, 2);
	thrift_number_value(out, ENCODING_PLAIN);
	thrift_number_value(out, ENCODING_RLE);
	thrift_list(out, COLUMN_PATH, THRIFT_TEXT, 1);
	thrift_text_value(out, column->name);
	thrift_i32(out, COLUMN_CODEC, PACKED_BY_ZSTD);
	thrift_i64(out, COLUMN_VALUE_COUNT, file->group_row_count);
	thrift_i64(out, COLUMN_UNCOMPRESSED_SIZE, chunk->uncompressed_size);
	thrift_i64(out, COLUMN_COMPRESSED_SIZE, chunk->pages.size);
	thrift_i64(out, COLUMN_DATA_OFFSET, file->output->written);
	thrift_end(out);
	thrift_end(out);
}

static void finish_group(struct parquet_file *file)
{
	uint64_t size = 0;

	output_flush(file->output);
	thrift_list(&file->groups, GROUP_CHUNKS, THRIFT_STRUCT, file->column_count);
	for (size_t i = 0; i < file->column_count; i++) {
		struct column_chunk *chunk = &file->chunks[i];

		finish_page(file, chunk);
		describe_chunk(file, i);
		output_write(file->output, buffer_bytes(&chunk->pages));
		size += chunk->uncompressed_size;
		chunk->uncompressed_size = chunk->pages.size = 0;
	}
	thrift_i64(&file->groups, GROUP_UNCOMPRESSED_SIZE, size);
	thrift_i64(&file->groups, GROUP_ROW_COUNT, file->group_row_count);
	thrift_end(&file->groups);
	file->group_count++;
	file->row_count += file->group_row_count;
	file->group_row_count = file->group_size = 0;
}

static inline void add_value(struct column_chunk *chunk, struct sql_value value)
{
	size_t bit = chunk->row_count++ % CHAR_BIT;

	if (!bit)
		buffer_add_char(&chunk->present, 0);
	if (value.type == SQL_IS_NULL)
		return;
	((uint8_t *)chunk->present.data)[chunk->present.size - 1] |= (uint8_t)(1U << bit);
	char *at = buffer_room(&chunk->values, sizeof(uint64_t));

	if (value.type == SQL_IS_INTEGER) {
		store_u64(at, (uint64_t)value.integer, LITTLE_ENDIAN_ORDER);
		chunk->values.size += sizeof(uint64_t);
		return;
	}
	store_u32(at, value.size, LITTLE_ENDIAN_ORDER);
	chunk->values.size += sizeof(uint32_t);
	buffer_add(&chunk->values, value.text, value.size);
}

bool parquet_file_add(struct parquet_file *file, struct rows *rows)
{
	for (size_t i = 0; i < file->column_count; i++) {
		struct column_chunk *chunk = &file->chunks[i];

		add_value(chunk, rows_value(rows, file->table->columns[i]));
		if (chunk->values.size >= PAGE_SIZE || chunk->row_count >= MOST_PAGE_ROWS)
			finish_page(file, chunk);
	}
	file->group_row_count++;
	if (file->group_size >= ROW_GROUP_SIZE)
		finish_group(file);
	return !file->output->failure;
}

static void add_schema(struct buffer *out, const struct parquet_file *file)
{
	thrift_list(out, FOOTER_SCHEMA, THRIFT_STRUCT, 1 + file->column_count);
	thrift_text(out, ELEMENT_NAME, file->table->name);
	thrift_i32(out, ELEMENT_CHILD_COUNT, file->column_count);
	thrift_end(out);
	for (size_t i = 0; i < file->column_count; i++) {
		const struct sql_column *column = sql_column_at(file->table, i);

		thrift_i32(out, ELEMENT_TYPE, type_of(column));
		thrift_i32(out, ELEMENT_REPETITION, REPETITION_OPTIONAL);
		thrift_text(out, ELEMENT_NAME, column->name);
		if (column->is_text)
			thrift_i32(out, ELEMENT_CONVERTED_TYPE, CONVERTED_UTF8);
		thrift_end(out);
	}
}

static void add_footer(struct buffer *out, const struct parquet_file *file)
{
	size_t start = out->size;

	thrift_i32(out, FOOTER_VERSION, FORMAT_VERSION);
	add_schema(out, file);
	thrift_i64(out, FOOTER_ROW_COUNT, file->row_count);
	thrift_list(out, FOOTER_GROUPS, THRIFT_STRUCT, file->group_count);
	buffer_add(out, file->groups.data, file->groups.size);
	thrift_text(out, FOOTER_CREATED_BY, "tracewire version " TRACEWIRE_VERSION);
	thrift_end(out);
	buffer_add_uint(out, out->size - start, sizeof(uint32_t), LITTLE_ENDIAN_ORDER);
	ADD_LITERAL(out, MAGIC);
}

void parquet_file_finish(struct parquet_file *file)
{
	if (file->group_row_count)
		finish_group(file);
	add_footer(&file->output->buffer, file);
	for (size_t i = 0; i < file->column_count; i++) {
		buffer_free(&file->chunks[i].pages);
		buffer_free(&file->chunks[i].present);
		buffer_free(&file->chunks[i].values);
	}
	buffer_free(&file->groups);
	buffer_free(&file->page);
	buffer_free(&file->packed);
	ZSTD_freeCCtx(file->compressor);
	free(file);
}
