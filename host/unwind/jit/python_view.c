#include "host/unwind/jit/python_view.h"

#include "host/base/text.h"
#include "host/images/catalog.h"

/* A function's name has no colon, but its file's may. */
static const struct stack_frame *python_frame(struct python_view *view, struct images *images,
					      const struct stack_frame *trampoline)
{
	const char *label = trampoline->function + strlen(PYTHON_PREFIX);
	char *file = arena_copy(&view->arena, label, strlen(label));
	const char *function = strsep(&file, ":");

	return frame_table_add(
		&images->frames,
		(struct stack_frame){.address = trampoline->address - trampoline->function_offset,
				     .function = function,
				     .module = file ?: trampoline->module,
				     .file = file});
}

bool python_view_apply(struct python_view *view, struct namer *namer, size_t limit)
{
	size_t count = 0;

	vector_for_each(entry, &namer->frames) {
		const struct stack_frame *frame = *entry;

		if (!frame->function || !starts_with(frame->function, PYTHON_PREFIX))
			continue;
		const struct stack_frame **shown =
			vector_slot(&view->by_function, frame->function_id);

		if (!*shown)
			*shown = python_frame(view, namer->images, frame);
		namer->frames.items[count++] = *shown;
	}
	namer->frames.count = limit ? MIN(count, limit) : count;
	view->found_any |= count > 0;
	return namer->frames.count == count;
}

void python_view_summarize(const struct python_view *view)
{
	if (view->is_wanted && !view->found_any)
		warn_user(
			"no stack has a Python frame; record with -g, and run Python 3.12 or later with -X perf or PYTHONPERFSUPPORT=1");
}

void python_view_free(struct python_view *view)
{
	vector_free(&view->by_function);
	arena_free(&view->arena);
}
