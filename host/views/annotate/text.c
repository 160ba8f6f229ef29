/* An annotation as text: the source lines that have samples, and then every instruction. */
#include <inttypes.h>

#include "host/analyses/profile/outline.h"
#include "host/views/annotate/annotate.h"
#include "host/views/table.h"

#define HOT_PERCENT 5.0

enum {
	SHARE_WIDTH = 8,
	INDENT = 2, /* for each level of inlining */
	MNEMONIC_WIDTH = 8,
};

struct printer {
	struct output *output;
	const struct annotation *annotation;
	struct table table;
	bool shows_total;
};

static void add_style(const struct printer *printer, enum style style)
{
	style_add(&printer->output->buffer, printer->output->colour, style);
}

/* Without template arguments and parameters. */
static void add_name(struct buffer *out, const char *name)
{
	AUTO(buffer_free) struct buffer outline = {0};

	outline_add(&outline, name, OUTLINE_BARE);
	text_add_printable_string(out, buffer_text(&outline));
}

static void print_title(const struct printer *printer, bool names_target)
{
	const struct annotation *annotation = printer->annotation;
	const struct measure *measure = annotation->measure;
	struct buffer *out = &printer->output->buffer;
	AUTO_FREE char *title =
		format_text("%s%s%s%s%s (%s)", names_target ? measure->target->name : "",
			    names_target ? ": " : "", annotation->label->name,
			    annotation->inlined_in ? ", inlined in " : "",
			    annotation->inlined_in ?: "", label_module_name(annotation->label));

	add_style(printer, STYLE_BOLD);
	text_add_printable_string(out, title);
	add_style(printer, STYLE_PLAIN);
	buffer_printf(out, ": %" PRIu64 " samples, %.2f%% of ", annotation->cost.self_samples,
		      percent_of(annotation->cost.self, measure->total));
	text_add_printable_string(out, measure->name);
	if (printer->shows_total)
		buffer_printf(out, "; %.2f%% with its calls",
			      percent_of(annotation->cost.total, measure->total));
	buffer_add_char(out, '\n');
}

static void add_share(struct printer *printer, uint64_t part, uint64_t whole)
{
	double share = percent_of(part, whole);

	if (!part)
		return table_text(&printer->table, "");
	add_style(printer, share >= HOT_PERCENT ? STYLE_RED : STYLE_PLAIN);
	table_printf(&printer->table, "%.2f%%", share);
	add_style(printer, STYLE_PLAIN);
}

static void add_shares(struct printer *printer, struct cost cost)
{
	add_share(printer, cost.self, printer->annotation->cost.self);
	if (printer->shows_total)
		add_share(printer, cost.total, printer->annotation->cost.total);
	else
		table_omit(&printer->table);
}

/* Source is indented by its depth of inlining alone, and has spaces for tabs. */
static void add_source(struct buffer *out, const char *text)
{
	while (*(text += strspn(text, " \t"))) {
		size_t length = strcspn(text, "\t");

		buffer_add_char(out, ' ');
		text_add_printable(out, text, length);
		text += length;
	}
}

static void finish_with_line(struct printer *printer, const struct annotated_line *line)
{
	struct buffer *out = table_open_cell(&printer->table);
	const char *text = line->source ? source_file_line(line->source, line->line) : NULL;

	buffer_fill(out, ' ', (size_t)INDENT * line->depth);
	add_style(printer, STYLE_CYAN);
	if (line->caller) {
		add_name(out, line->function ?: "[unknown]");
		buffer_add_char(out, ' ');
	}
	text_add_printable_string(out, line->file ? path_last_part(line->file) : "[no line]");
	if (line->line)
		buffer_printf(out, ":%u", line->line);
	add_style(printer, STYLE_PLAIN);
	if (text && text[strspn(text, " \t")]) {
		buffer_add_char(out, ' ');
		add_source(out, text);
	}
	table_end_row(&printer->table);
}

static void start_table(struct printer *printer, const struct column *columns, size_t count)
{
	printer->table = (struct table){
		.out = &printer->output->buffer, .columns = columns, .column_count = count};
	buffer_add_char(printer->table.out, '\n');
	add_style(printer, STYLE_DIM);
	for (size_t i = 0; i < count; i++) {
		if (i == 1 && !printer->shows_total)
			table_omit(&printer->table);
		else
			table_text(&printer->table, columns[i].heading);
	}
	add_style(printer, STYLE_PLAIN);
	table_end_row(&printer->table);
}

static void print_lines(struct printer *printer)
{
	static const struct column columns[] = {{"SELF", .width = SHARE_WIDTH},
						{"TOTAL", .width = SHARE_WIDTH},
						{"SAMPLES", .width = 10, .gap = 2},
						{"LINE", .left = true}};

	start_table(printer, columns, ARRAY_SIZE(columns));
	vector_for_each(line, &printer->annotation->lines) {
		if (!(*line)->cost.total_samples)
			continue;
		add_shares(printer, (*line)->cost);
		table_count(&printer->table, (*line)->cost.self_samples);
		finish_with_line(printer, *line);
	}
}

/* Prints the line, after those of its callers that the previous instruction did not have. */
static void print_new_lines(struct printer *printer, const struct annotated_line *line,
			    const struct annotated_line *previous)
{
	while (previous && previous->depth > line->depth)
		previous = previous->caller;
	if (line->caller && (!previous || previous->caller != line->caller) &&
	    previous != line->caller)
		print_new_lines(printer, line->caller, previous);
	add_shares(printer, (struct cost){0});
	table_text(&printer->table, "");
	table_text(&printer->table, "");
	finish_with_line(printer, line);
}

static void add_code(struct buffer *out, const struct annotated_instruction *instruction)
{
	const char *text = instruction->code.text;
	const char *symbol = instruction->code.symbol ?: instruction->target_function;
	size_t length = strcspn(text, " ");

	buffer_add(out, text, length);
	if (text[length] || symbol)
		buffer_fill(out, ' ', MNEMONIC_WIDTH - 1 - MIN(length, MNEMONIC_WIDTH - 1));
	buffer_add_text(out, text + length);
	if (instruction->jumps_within) {
		buffer_add_text(out,
				instruction->code.target > instruction->code.address ? " ↓" : " ↑");
	} else if (symbol) {
		ADD_LITERAL(out, " <");
		add_name(out, symbol);
		if (instruction->target_offset)
			buffer_printf(out, "+0x%" PRIx64, instruction->target_offset);
		buffer_add_char(out, '>');
	}
}

static void print_instruction(struct printer *printer,
			      const struct annotated_instruction *instruction, unsigned indent)
{
	add_shares(printer, instruction->cost);
	table_printf(&printer->table, "%" PRIx64, instruction->code.address);
	table_text(&printer->table, instruction->is_target ? ">" : "");
	if (instruction->code.text) {
		struct buffer *out = table_open_cell(&printer->table);

		buffer_fill(out, ' ', indent);
		add_code(out, instruction);
	}
	table_end_row(&printer->table);
}

static void print_instructions(struct printer *printer, bool has_lines)
{
	const struct annotation *annotation = printer->annotation;
	uint64_t highest = vector_last(&annotation->instructions).code.address;
	const struct column columns[] = {{"SELF", .width = SHARE_WIDTH},
					 {"TOTAL", .width = SHARE_WIDTH},
					 {"ADDRESS", .width = highest >> 32 ? 18 : 10, .gap = 1},
					 {"", .width = 1, .gap = 1},
					 {"CODE", .left = true}};
	const struct annotated_line *previous = NULL;

	start_table(printer, columns, ARRAY_SIZE(columns));
	vector_for_each(instruction, &annotation->instructions) {
		const struct annotated_line *line = instruction->line;

		if (has_lines && line != previous)
			print_new_lines(printer, line, previous);
		previous = line;
		print_instruction(printer, instruction, has_lines * INDENT * (line->depth + 2));
		output_pace(printer->output);
	}
	printer->table.columns = NULL;
}

void annotation_print_text(struct output *output, const struct annotation *annotation,
			   bool names_target)
{
	struct printer printer = {output, annotation,
				  .shows_total = annotation->cost.total != annotation->cost.self};
	bool has_lines = false;

	vector_for_each(line, &annotation->lines)
		has_lines |= (*line)->file != NULL;
	print_title(&printer, names_target);
	if (has_lines)
		print_lines(&printer);
	print_instructions(&printer, has_lines);
}
