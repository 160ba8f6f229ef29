#include "host/decode/filter.h"
#include "tests/unit/ftrace_fixture.h"
#include "tests/unit/unit.h"

#include <stdio.h>

/* 1 or 0, or minus the error's code. The event is big-endian. */
static int verdict(const char *expression)
{
	static const char event[] = "\0\1\0\0\0\0\0\x2a"
				    "bash\0xyz"
				    "\xff\xff\xff\xfe"
				    "\xff\xff\xff\xff"
				    "\0\x08\0\x24"
				    "\xc0\0\0\x10"
				    "\0\0\0\x06"
				    "/tmp/a\0";
	struct formats *formats = formats_new(true, 4, "");
	struct kallsyms *kallsyms =
		kallsyms_new(fixture_bytes("c0000000 T tick\nc0000100 T end\n"));
	struct format *format = fixture_format(
		formats, "test:event",
		FIELD("char name[8]", 8, 8, 0) FIELD("int ret", 16, 4, 1)
			FIELD("u32 state", 20, 4, 0) FIELD("__data_loc char[] path", 24, 4, 0)
				FIELD("void * site", 28, 4, 0)
					FIELD("unsigned long mask[1]", 32, 4, 0),
		"\"\"");
	struct error error;

	formats_set_kallsyms(formats, kallsyms);
	struct filter *filter = filter_compile(format, expression, &error);
	int result = filter ? filter_matches(filter,
					     (struct bytes){(const uint8_t *)event, sizeof(event)},
					     3, "worker")
			    : -error.code;

	filter_free(filter);
	formats_free(formats);
	kallsyms_free(kallsyms);
	return result;
}

static void expect(int wanted, const char *const *expressions)
{
	for (; *expressions; expressions++) {
		int found = verdict(*expressions);

		if (found != wanted)
			fprintf(stderr, "%s: %d\n", *expressions, found);
		CU_ASSERT_EQUAL(found, wanted);
	}
}

#define EXPECT(wanted, ...) expect(wanted, (const char *[]){__VA_ARGS__, NULL})

TEST(numbers_compare_as_their_fields_do)
{
	EXPECT(1, "ret<0", "ret == -2", "ret == 0xfffffffe", "state > 5", "state == -1",
	       "state & 0x10", " common_pid >= 42\r\n", "CPU == 3", "cpu & CPUS{2-4}",
	       "mask & CPUS{2}", "mask == CPUS{1,2}");
	EXPECT(0, "ret > 0", "common_pid == 0x10000002a", "common_pid & 1", "CPU != 3",
	       "mask & CPUS{0}");
}

TEST(text_compares_whole_or_by_glob)
{
	EXPECT(1, "name == \"bash\"", "name == bash", "name != 'bas'", "name ~ \"b*\"",
	       "path ~ \"/tmp/?\"", "name ~ \"!z*\"", "COMM == \"worker\"",
	       "site.function == tick");
	EXPECT(0, "name == \"bash2\"", "name ~ \"as\"", "path == \"\"", "comm == bash");
}

TEST(and_binds_tighter_than_or)
{
	EXPECT(1, "ret < 0 || ret > 0 && CPU == 9", "!(ret > 0)", "!!(ret < 0)",
	       "!(!(ret < 0) || CPU == 9)");
	EXPECT(0, "(ret < 0 || ret > 0) && CPU == 9", "!(ret < 0 && CPU == 3)");
}

TEST(a_missing_field_differs_from_bad_syntax)
{
	char deep[2000] = {0};

	memset(deep, '(', sizeof(deep) - 1);
	EXPECT(-ENOENT, "nothing == 1", "ret == 1 || nothing ~ \"x\"");
	EXPECT(-EINVAL, "", "ret", "ret =", "ret = 1", "ret == x", "name < \"a\"", "ret ~ 1",
	       "(ret == 1", "ret == 1)", "name == \"open", "nothing == 1 &&",
	       "ret == 99999999999999999999999", deep);
}
