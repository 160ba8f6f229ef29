#include "host/capture/some_symbols.h"

#include "host/base/text.h"
#include "host/capture/kernel_cache.h"
#include "host/capture/query.h"

enum {
	BLOCK_SIZE = 64,
	/* More than any kernel has code. */
	MAX_BLOCKS = 1 << 20,
	MAX_RANGES = REQUEST_MAX_PAYLOAD / 32,
	/* The target spends at most this part of its time on the list. */
	REST_FACTOR = 10,
};

#define SHORTEST_REST (5 * SECOND)

/* What readers look up by name. */
static const char landmarks[] = " _text _stext _etext _edata arch_stack_walk ";

/* The blocks of `some_symbols_want_if_code` have this bit. */
#define IF_CODE 1

typedef VECTOR(struct code_range) code_ranges;

static void want_block(struct some_symbols *symbols, uint64_t block)
{
	if (symbols->blocks.count < MAX_BLOCKS && !map_put(&symbols->blocks, block, symbols))
		vector_push(&symbols->unasked, block);
}

void some_symbols_want(struct some_symbols *symbols, uint64_t address)
{
	/* A return address is named by the byte before it. */
	want_block(symbols, address / BLOCK_SIZE * BLOCK_SIZE);
	want_block(symbols, (address - 1) / BLOCK_SIZE * BLOCK_SIZE);
}

void some_symbols_want_if_code(struct some_symbols *symbols, uint64_t number)
{
	if (number >= BLOCK_SIZE)
		want_block(symbols, number / BLOCK_SIZE * BLOCK_SIZE | IF_CODE);
}

static bool ask(struct some_symbols *symbols, const char *names, struct bytes ranges,
		struct error *error)
{
	tw_Query query = {.kind = tw_Query_Kind_SYMBOLS};

	COPY_TEXT(query.path, names);
	return session_ask_about(symbols->session, &query, ranges, &symbols->text, error);
}

/* A module's symbols are in no order, so all of them are asked for. */
static void add_range(struct some_symbols *symbols, code_ranges *ranges, uint64_t block)
{
	const struct kernel_code *code = &symbols->session->kernel_code;
	uint64_t start = block & ~(uint64_t)IF_CODE;

	vector_for_each(module, &code->modules) {
		if (start - module->start < module->size &&
		    !map_put(&symbols->modules, module->start, symbols))
			vector_push(ranges, *module);
	}
	if (!(block & IF_CODE) || start - code->core.start < code->core.size)
		vector_push(ranges, (struct code_range){start, BLOCK_SIZE});
}

static int compare_ranges(const void *left, const void *right)
{
	const struct code_range *a = left, *b = right;

	return COMPARE(a->start, b->start);
}

/* The agent takes them sorted, and apart. */
static bool ask_for_ranges(struct some_symbols *symbols, code_ranges *ranges, struct error *error)
{
	AUTO(buffer_free) struct buffer data = {0};

	if (ranges->count)
		qsort(ranges->items, ranges->count, sizeof(*ranges->items), compare_ranges);
	for (size_t i = 0, count = 0; i < ranges->count;) {
		uint64_t start = ranges->items[i].start, end = start;

		for (; i < ranges->count && ranges->items[i].start <= end; i++)
			end = MAX(end, ranges->items[i].start + ranges->items[i].size);
		buffer_add_uint(&data, start, sizeof(start), LITTLE_ENDIAN_ORDER);
		buffer_add_uint(&data, end, sizeof(end), LITTLE_ENDIAN_ORDER);
		if (++count % MAX_RANGES && i < ranges->count)
			continue;
		if (!ask(symbols, "", buffer_bytes(&data), error))
			return false;
		data.size = 0;
	}
	return true;
}

static bool fetch(struct some_symbols *symbols, struct error *error)
{
	struct session *session = symbols->session;
	AUTO(buffer_free) struct buffer modules = {0};
	code_ranges ranges = {0};

	if (!symbols->text.size) {
		if (!ask(symbols, landmarks, NO_BYTES, error))
			return false;
		kernel_code_read_symbols(&session->kernel_code, buffer_text(&symbols->text));
	}
	if (session_read(session, tw_Query_Root_ROOT_FILES, "/proc/modules", &modules, error))
		kernel_code_read_modules(&session->kernel_code, buffer_text(&modules), 0);
	vector_for_each(block, &symbols->unasked)
		add_range(symbols, &ranges, *block);
	symbols->unasked.count = 0;
	bool answered = ask_for_ranges(symbols, &ranges, error);

	vector_free(&ranges);
	return answered;
}

bool some_symbols_fetch(struct some_symbols *symbols, bool at_once)
{
	struct session *session = symbols->session;
	uint64_t start = clock_now();
	size_t before = symbols->text.size;
	struct error cause;

	if (!symbols->unasked.count || symbols->has_failed)
		return true;
	if (!at_once && start < symbols->next_time)
		return false;
	symbols->has_failed = !fetch(symbols, &cause);
	if (symbols->has_failed && !session->error.text[0])
		warn_user("%s: the recording lacks some of the kernel's symbols: %s", session->name,
			  cause.text);
	/* A list that is cut short would lack the mark of a gap. */
	if (!symbols->has_failed && symbols->text.size > before)
		kernel_file_record(session, tw_KernelFile_Kind_KALLSYMS,
				   buffer_bytes(&symbols->text));
	symbols->next_time = start + MAX(REST_FACTOR * (clock_now() - start), SHORTEST_REST);
	return !symbols->unasked.count;
}

void some_symbols_free(struct some_symbols *symbols)
{
	map_free(&symbols->blocks, NULL);
	map_free(&symbols->modules, NULL);
	vector_free(&symbols->unasked);
	buffer_free(&symbols->text);
}
