#include "host/cli/live_options.h"

const struct option_row live_output_option_rows[] = {
	{"output", 'o', "FILE", "print to this file", option_text,
	 offsetof(struct view_options, output)},
	{"strict", 0, NULL, "exit with 3 if anything was lost or a counter is missing", option_flag,
	 offsetof(struct view_options, strict)},
	{0},
};
