#include "tests/unit/ftrace_fixture.h"

#include "host/base/map.h"

struct bytes fixture_bytes(const char *text)
{
	return (struct bytes){(const uint8_t *)text, strlen(text)};
}

struct format *fixture_format(struct formats *formats, const char *name, const char *fields,
			      const char *print_format)
{
	static const char common[] =
		"\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n"
		"\tfield:unsigned char common_flags;\toffset:2;\tsize:1;\tsigned:0;\n"
		"\tfield:unsigned char common_preempt_count;\toffset:3;\tsize:1;\tsigned:0;\n"
		"\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n";
	AUTO_FREE char *system = duplicate(name, strcspn(name, ":"));
	size_t count;

	formats_all(formats, &count);
	AUTO_FREE char *text = format_text("name: %s\nID: %zu\nformat:\n%s\n%s\nprint fmt: %s\n",
					   name + strlen(system) + 1, count % 60000 + 1, common,
					   fields, print_format);

	return formats_add(formats, system, fixture_bytes(text));
}

uint64_t fixture_random(void)
{
	static uint64_t counter;

	return hash_mix(hash_mix(++counter));
}
