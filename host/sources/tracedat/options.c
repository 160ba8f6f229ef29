/* Reads the options of a trace.dat file that describe the recording. */
#include "common/cpuset.h"
#include "host/sources/tracedat/layout.h"

static uint64_t number_after(const char *text, const char *key)
{
	const char *at = strstr(text, key);

	return at ? strtoull(at + strlen(key), NULL, 10) : 0;
}

/* The text of a CPU's stats file, or a heading that starts another instance's. */
static void take_stats(struct tracedat *file, char *text)
{
	static const char heading[] = "\nBuffer: ";
	uint64_t cpu = number_after(text, "CPU: ");

	buffer_add_text(&file->stats_text, text);
	if (starts_with(text, heading)) {
		text += strlen(heading);
		text[strcspn(text, "\n")] = '\0';
		vector_push(&file->stats_names, text);
	} else if (starts_with(text, "CPU: ") && cpu < MAX_CPUS) {
		vector_push(&file->stats,
			    (struct cpu_stats){(unsigned)file->stats_names.count, (int)cpu,
					       number_after(text, "\nread events:"),
					       number_after(text, "\ndropped events:") +
						       number_after(text, "\ncommit overrun:")});
	}
}

static void take_cpu_count(struct tracedat *file, struct bytes data)
{
	/* gpuvis's trace-cmd gives this number to saved_tgids. */
	if (data.size != sizeof(uint32_t))
		tracing_data_add_file(&file->tracing, tw_KernelFile_Kind_SAVED_TGIDS, data);
	else if (load_u32(data.data, file->tracing.big_endian) <= MAX_CPUS)
		file->cpu_count =
			MAX(file->cpu_count, load_u32(data.data, file->tracing.big_endian));
}

static char *as_text(struct tracedat *file, struct bytes data)
{
	return arena_copy(&file->arena, data.data, data.size);
}

void tracedat_take_option(struct tracedat *file, unsigned id, struct bytes data)
{
	struct cursor cursor = cursor_over(data, file->tracing.big_endian);
	struct tracedat_clock *clock = &file->clock;

	switch (id) {
	case OPTION_DATE:
		clock->wall_offset = strtoull(as_text(file, data), NULL, 0) * MICROSECOND;
		break;
	case OPTION_OFFSET:
		clock->offset += strtoull(as_text(file, data), NULL, 0);
		break;
	case OPTION_TIME_SHIFT:
		tracedat_clock_read_shift(clock, cursor);
		break;
	case OPTION_TSC_TO_NANOSECONDS:
		clock->multiplier = cursor_u32(&cursor);
		clock->shift = cursor_u32(&cursor) & 63;
		break;
	case OPTION_CPU_STATS:
		take_stats(file, as_text(file, data));
		break;
	case OPTION_UNAME:
		file->uname = as_text(file, data);
		break;
	case OPTION_CPU_COUNT:
		take_cpu_count(file, data);
		break;
	case OPTION_BUFFER_TEXT:
		file->is_text = true;
		break;
	default:
		break;
	}
}
