#include "host/views/stacks.h"

#include "host/base/terminal.h"
#include "host/views/report/line.h"

void stack_add_text(struct buffer *out, struct stack stack, bool colour)
{
	for (size_t i = 0; i < stack.count; i++)
		report_frame_text(out, stack.frames[i], colour);
	if (stack.end == STACK_COMPLETE)
		return;
	style_add(out, colour, STYLE_YELLOW);
	buffer_printf(out, " [%s]", stack_end_name(stack.end));
	style_add(out, colour, STYLE_PLAIN);
}

void stack_add_json(struct buffer *out, struct stack stack)
{
	json_open_array(out, "stack");
	for (size_t i = 0; i < stack.count; i++)
		report_frame_json(out, stack.frames[i]);
	json_close_array(out);
	json_string(out, "stack_end", stack_end_name(stack.end));
}
