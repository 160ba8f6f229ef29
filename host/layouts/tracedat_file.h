/* The numbers and tags of the trace.dat format, for its reader and its writer. */
#pragma once

/* Version 7 also has an option for each tracing_part. */
enum tracedat_option {
	OPTION_DONE = 0,
	OPTION_DATE = 1,
	OPTION_CPU_STATS = 2,
	OPTION_BUFFER = 3,
	OPTION_TRACE_CLOCK = 4,
	OPTION_UNAME = 5,
	OPTION_OFFSET = 7,
	OPTION_CPU_COUNT = 8,
	OPTION_TRACE_ID = 11,
	OPTION_TIME_SHIFT = 12,
	OPTION_GUEST = 13,
	OPTION_TSC_TO_NANOSECONDS = 14,
	OPTION_BUFFER_TEXT = 22,
};

/* What version 6 puts before each of its last parts. Each has ten bytes, with its NUL. */
#define OPTIONS_TAG "options  "
#define PAGES_TAG "flyrecord"
#define LATENCY_TAG "latency  "

enum {
	SECTION_HEADER_SIZE = 16,
	SECTION_STRINGS = 15,
	SECTION_COMPRESSED = 1,
};
