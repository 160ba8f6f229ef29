#include "host/base/quantity.h"

#include <ctype.h>

#include "common/util.h"

struct unit {
	const char *name;
	uint64_t worth;
};

static const char blanks[] = " \t\r\n";

static const struct unit *find_unit(const struct unit *units, const char *text)
{
	text += strspn(text, blanks);
	size_t length = strcspn(text, blanks);

	if (text[length + strspn(text + length, blanks)])
		return NULL;
	for (; units->name; units++) {
		if (strlen(units->name) == length && strncasecmp(units->name, text, length) == 0)
			return units;
	}
	return NULL;
}

static bool parse_quantity(const char *text, const struct unit *units, uint64_t *result)
{
	unsigned __int128 digits = 0, divisor = 1;
	unsigned digit_count = 0;
	bool in_fraction = false;

	for (text += strspn(text, blanks);; text++) {
		if (*text == '.' && !in_fraction) {
			in_fraction = true;
		} else if (isdigit((unsigned char)*text) && digit_count++ < 24) {
			digits = digits * 10 + (unsigned)(*text - '0');
			divisor *= in_fraction ? 10 : 1;
		} else {
			break;
		}
	}
	const struct unit *unit = find_unit(units, text);

	if (!digit_count || !unit || digits * unit->worth / divisor > UINT64_MAX)
		return false;
	*result = (uint64_t)(digits * unit->worth / divisor);
	return true;
}

bool parse_count(const char *text, uint64_t *count)
{
	static const struct unit units[] = {{"", 1}, {0}};

	return !strchr(text, '.') && parse_quantity(text, units, count);
}

bool parse_size(const char *text, uint64_t *bytes)
{
	static const struct unit units[] = {
		{"", 1},	  {"B", 1},	     {"K", KIB},	 {"KB", KIB},
		{"KiB", KIB},	  {"M", MIB},	     {"MB", MIB},	 {"MiB", MIB},
		{"G", MIB * KIB}, {"GB", MIB * KIB}, {"GiB", MIB * KIB}, {0},
	};

	return parse_quantity(text, units, bytes);
}

bool parse_duration(const char *text, uint64_t *nanoseconds)
{
	static const struct unit units[] = {
		{"", SECOND},
		{"ns", 1},
		{"us", MICROSECOND},
		{"ms", MILLISECOND},
		{"s", SECOND},
		{"sec", SECOND},
		{"m", 60 * SECOND},
		{"min", 60 * SECOND},
		{"h", 3600 * SECOND},
		{"d", 86400 * SECOND},
		{0},
	};

	return parse_quantity(text, units, nanoseconds);
}

bool duration_has_unit(const char *text)
{
	return text[strspn(text, "0123456789. \t\r\n")];
}
