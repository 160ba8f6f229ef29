#include "host/views/heap/sites.h"

#include "host/analyses/profile/namesakes.h"
#include "host/base/strings.h"
#include "host/views/report/line.h"
#include "host/views/table.h"

enum {
	FRAMES_SHOWN = 12
};

static const struct column columns[] = {
	{"BYTES", .width = 14},
	{"SHARE", .width = 8},
	{"BLOCKS", .width = 11, .gap = 2},
	{"ALLOCATED BY", .left = true},
};

void heap_sites_add(void *context, const struct target *target, enum heap_question question,
		    const struct heap_block *block)
{
	struct heap_sites *sites = context;
	uint64_t key = ((uint64_t)target->index * STACK_END_COUNT + block->stack.end) << 32 |
		       block->stack.id;
	uintptr_t number = (uintptr_t)map_get(&sites->by_stack, key);

	(void)question;
	if (!number) {
		vector_push(&sites->list, {target, *block});
		map_put(&sites->by_stack, key, (void *)(uintptr_t)sites->list.count);
		return;
	}
	struct heap_block *sum = &sites->list.items[number - 1].sum;

	sum->amount.bytes += block->amount.bytes;
	sum->amount.count += block->amount.count;
	sum->time = MIN(sum->time, block->time);
	if (sum->pid != block->pid)
		sum->pid = -1;
	if (sum->comm != block->comm)
		sum->comm = NULL;
}

static int compare_sites(const void *left, const void *right)
{
	const struct heap_block *a = &((const struct heap_site *)left)->sum,
				*b = &((const struct heap_site *)right)->sum;

	return COMPARE(b->amount.bytes, a->amount.bytes) ?: COMPARE(a->time, b->time);
}

void heap_sites_sort(struct heap_sites *sites)
{
	vector_sort(&sites->list, compare_sites);
}

static struct buffer *open_frame_cell(struct table *table)
{
	while (table->next_column + 1 < table->column_count)
		table_text(table, "");
	return table_open_cell(table);
}

static void print_frame(struct output *output, struct table *table, const struct stack_frame *frame)
{
	struct buffer *out = open_frame_cell(table);

	if (frame->function)
		text_add_printable_string(out, frame->function);
	else
		buffer_printf(out, "%#llx", (unsigned long long)frame->address);
	style_add(out, output->colour, STYLE_DIM);
	buffer_add_text(out, frame->inlined ? " (inlined)" : "");
	if (frame->file || frame->module) {
		buffer_add_text(out, "  ");
		text_add_printable_string(out, path_last_part(frame->file ?: frame->module));
	}
	if (frame->file && frame->line)
		buffer_printf(out, ":%u", frame->line);
	style_add(out, output->colour, STYLE_PLAIN);
	table_end_row(table);
}

static void print_stack(struct output *output, struct table *table, struct stack stack)
{
	size_t shown = stack.count > FRAMES_SHOWN + 1 ? FRAMES_SHOWN : stack.count;

	for (size_t i = 0; i < shown; i++)
		print_frame(output, table, stack.frames[i]);
	if (shown < stack.count)
		buffer_printf(open_frame_cell(table), "[%zu more]", stack.count - shown);
	else if (stack.end != STACK_COMPLETE || !shown)
		buffer_printf(open_frame_cell(table), "[%s]", stack_end_name(stack.end));
	else
		return;
	table_end_row(table);
}

static void add_amount(struct table *table, struct heap_amount amount, uint64_t total)
{
	table_count(table, amount.bytes);
	table_percent(table, amount.bytes, total);
	table_count(table, amount.count);
}

void heap_sites_print_text(struct output *output, const struct heap_sites *sites,
			   const struct target *target, size_t most)
{
	struct table table = TABLE(&output->buffer, columns, 0);
	struct heap_amount rest = {0};
	uint64_t total = 0;
	size_t count = 0;

	vector_for_each(site, &sites->list)
		total += site->target == target ? site->sum.amount.bytes : 0;
	vector_for_each(site, &sites->list) {
		if (site->target != target || !output_pace(output))
			continue;
		if (++count > most) {
			rest.bytes += site->sum.amount.bytes;
			rest.count += site->sum.amount.count;
			continue;
		}
		buffer_add_char(table.out, '\n');
		if (count == 1)
			table_print_headings(&table, output->colour, STYLE_DIM);
		add_amount(&table, site->sum.amount, total);
		print_stack(output, &table, site->sum.stack);
	}
	if (count <= most)
		return;
	buffer_add_char(table.out, '\n');
	add_amount(&table, rest, total);
	table_printf(&table, "%zu more; --top shows them", count - most);
	table_end_row(&table);
}

void heap_sites_print_jsonl(struct output *output, const struct heap_sites *sites,
			    const struct target *target, size_t most)
{
	struct buffer *out = &output->buffer;

	vector_for_each(site, &sites->list) {
		const struct heap_block *sum = &site->sum;

		if (site->target != target || !most || !output_pace(output))
			continue;
		most--;
		json_open_line(out, "site");
		json_string(out, "target", target->name);
		json_unsigned(out, "bytes", sum->amount.bytes);
		json_unsigned(out, "count", sum->amount.count);
		json_unsigned(out, "time", sum->time);
		if (sum->pid >= 0)
			json_unsigned(out, "pid", (uint64_t)sum->pid);
		json_optional_string(out, "comm", sum->comm);
		json_open_array(out, "stack");
		for (size_t i = 0; i < sum->stack.count; i++)
			report_frame_json(out, sum->stack.frames[i]);
		json_close_array(out);
		json_string(out, "stack_end", stack_end_name(sum->stack.end));
		json_close_line(out);
	}
}

void heap_sites_free(struct heap_sites *sites)
{
	map_free(&sites->by_stack, NULL);
	vector_free(&sites->list);
}
