#include "host/views/syscalls/syscalls.h"

#include "host/views/report/report.h"
#include "host/views/syscalls/printer.h"

struct view {
	struct analysis *analysis;
	const struct syscalls_settings *settings;
	const struct syscalls_printer *printer;
	struct syscalls_style style;
	struct report *losses;
	struct span_summary summary;
	struct interner names;
	VECTOR(struct map)
	errors; /* by target, and then by a name's address; the values are counts */
};

static struct buffer *paced_output(const struct view *view)
{
	output_pace(view->analysis->output);
	return &view->analysis->output->buffer;
}

static void list_call(void *context, const struct call *call)
{
	const struct view *view = context;

	if (!view->settings->failed || call_error(call))
		view->printer->call(paced_output(view), view->style, call);
}

static void list_signal(void *context, const struct record *record, unsigned signal)
{
	const struct view *view = context;

	view->printer->signal(paced_output(view), view->style, record, signal);
}

static void list_ended(void *context, const struct record *record, struct thread_end end)
{
	const struct view *view = context;

	view->printer->ended(paced_output(view), view->style, record, end);
}

static void list_loss(void *context, const struct record *loss)
{
	struct view *view = context;

	if (!view->losses)
		view->losses = report_new(
			view->analysis, &(struct report_settings){.jsonl = view->settings->jsonl});
	report_print(view->losses, loss, paced_output(view));
}

static uintptr_t errors_of(struct view *view, const struct target *target, const char *name)
{
	return (uintptr_t)map_get(vector_slot(&view->errors, target->index), (uintptr_t)name);
}

static void count_call(void *context, const struct call *call)
{
	struct view *view = context;

	if (view->settings->failed && !call_error(call))
		return;
	struct span span = {.kind = SPAN_SYSCALL,
			    .outcome = call_has_duration(call) ? SPAN_PAIRED : SPAN_NO_END,
			    .name = intern_text(&view->names, call->name),
			    .target = call->target,
			    .duration = call->duration};
	uintptr_t errors = errors_of(view, call->target, span.name);

	span_summary_add(&view->summary, &span);
	if (call_error(call) && call_has_duration(call))
		map_put(&view->errors.items[call->target->index], (uintptr_t)span.name,
			(void *)(errors + 1));
}

static void print_summary(struct view *view)
{
	VECTOR(struct call_total) totals = {0};

	span_summary_sort(&view->summary);
	vector_for_each(group, &view->summary.groups) {
		const char *name = intern_text(&view->names, group->values[0].text);

		vector_push(&totals,
			    (struct call_total){group, name, errors_of(view, group->target, name)});
	}
	view->printer->summary(paced_output(view), view->style, totals.items, totals.count);
	vector_free(&totals);
}

static struct syscall_listener listener_for(struct view *view)
{
	const struct syscalls_settings *settings = view->settings;
	struct syscall_listener listener = {.call = count_call, .context = view};

	if (settings->summary)
		return listener;
	listener.call = list_call;
	listener.lost = list_loss;
	if (settings->failed)
		return listener;
	listener.signal = list_signal;
	listener.ended = list_ended;
	/* A reader of JSON gets each call once. */
	listener.waiting = settings->jsonl ? NULL : list_call;
	return listener;
}

static void free_view(struct view *view)
{
	vector_for_each(errors, &view->errors)
		map_free(errors, NULL);
	vector_free(&view->errors);
	span_summary_clear(&view->summary);
	interner_free(&view->names);
	report_free(view->losses);
}

static bool has_syscalls(const struct analysis *analysis)
{
	size_t count;
	struct target *const *targets = timeline_targets(analysis->timeline, &count);

	while (count && !syscalls_are_recorded(targets[count - 1]))
		count--;
	return count;
}

bool syscalls_view(struct analysis *analysis, void *context, struct error *error)
{
	static const char *const keys[] = {"name"};
	const struct syscalls_settings *settings = context;
	AUTO(free_view)
	struct view view = {.analysis = analysis,
			    .settings = settings,
			    .printer = settings->jsonl ? &syscalls_as_jsonl : &syscalls_as_text,
			    .style.colour = analysis->output->colour};
	size_t count;

	timeline_targets(analysis->timeline, &count);
	view.style.names_targets = count > 1;
	span_summary_init(&view.summary, keys, ARRAY_SIZE(keys));
	if (!timeline_input(analysis->timeline, 0)->source->live && !has_syscalls(analysis))
		return fail(error, "%s has no system calls; record them with --syscalls",
			    analysis->input_name);
	syscalls_attach(analysis, settings->choice, listener_for(&view));
	analysis_run(analysis);
	if (settings->summary)
		print_summary(&view);
	return true;
}
