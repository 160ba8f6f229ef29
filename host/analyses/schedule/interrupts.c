#include "host/analyses/schedule/interrupts.h"

/* Such as "irq eth0". */
static const char *activity_name(struct interrupts *interrupts, const struct span *span)
{
	size_t index = 2 * (size_t)interned_index(span->name) + (span->kind == SPAN_IRQ);
	const char **name = vector_slot(&interrupts->names, index);

	if (!*name) {
		AUTO_FREE char *text =
			format_text("%s %s", span_kind_names[span->kind], span->name);

		*name = intern_text(&interrupts->texts, text);
	}
	return *name;
}

static struct open_interrupt *place_of(struct tracked_cpu *cpu, const struct span *span)
{
	return span->kind == SPAN_IRQ ? &cpu->irq : &cpu->softirq;
}

static void begin(void *context, struct span *span)
{
	struct interrupts *interrupts = context;

	*place_of(interrupts->cpu, span) =
		(struct open_interrupt){span->time, activity_name(interrupts, span)};
}

static void end(void *context, const struct span *span)
{
	struct tracked_cpu *cpu = ((struct interrupts *)context)->cpu;

	if (span->outcome == SPAN_PAIRED)
		(span->kind == SPAN_IRQ ? cpu_end_irq : cpu_end_softirq)(cpu, span->end->time);
	else if (span->end)
		place_of(cpu, span)->name = NULL;
}

void interrupts_add(struct interrupts *interrupts, struct tracked_cpu *cpu,
		    const struct record *record)
{
	if (!interrupts->spans) {
		interrupts->spans = spans_new(1U << SPAN_IRQ | 1U << SPAN_SOFTIRQ);
		spans_listen(interrupts->spans,
			     (struct span_listener){begin, end, .context = interrupts});
	}
	interrupts->cpu = cpu;
	spans_add(interrupts->spans, record);
}

void interrupts_free(struct interrupts *interrupts)
{
	if (interrupts->spans)
		spans_free(interrupts->spans);
	vector_free(&interrupts->names);
	interner_free(&interrupts->texts);
}
