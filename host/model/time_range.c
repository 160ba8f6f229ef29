#include <ctype.h>

#include "host/base/quantity.h"
#include "host/model/selector.h"

struct time_base {
	uint64_t start, wall_start;
};

/* Text rounds times to the microsecond, and a time copied from it must select its line. */
static uint64_t widen(uint64_t time, const char *text, bool is_end)
{
	const char *point = strchr(text, '.');

	if (!point || strspn(point + 1, "0123456789") > 6)
		return time;
	return is_end ? time + MIN(499, UINT64_MAX - time) : time - MIN(500, time);
}

/* [YYYY-MM-DD ]HH:MM[:SS[.FRACTION]], in local time. */
static bool parse_wall(const char *text, uint64_t wall_start, uint64_t *wall)
{
	time_t start = (time_t)(wall_start / SECOND);
	struct tm start_day, when;
	uint64_t seconds = 0;

	localtime_r(&start, &start_day);
	when = start_day;
	const char *clock = strptime(text, "%Y-%m-%d", &when);

	if (!clock)
		when = start_day;
	const char *rest = strptime(clock ? clock + (*clock == 'T') : text, " %H:%M", &when);

	if (!rest || (*rest == ':' ? !parse_duration(rest + 1, &seconds) || seconds >= 61 * SECOND
				   : rest[strspn(rest, " \t\r\n")] != '\0'))
		return false;
	when.tm_sec = 0;
	when.tm_isdst = -1;
	/* A recording may run past midnight. */
	if (!clock && when.tm_hour + 12 < start_day.tm_hour)
		when.tm_mday++;
	time_t minute = mktime(&when);

	*wall = (uint64_t)minute * SECOND + seconds;
	return minute >= 0;
}

static bool parse_end(const char *text, struct time_base base, bool is_end, uint64_t *time,
		      struct error *error)
{
	uint64_t value;

	while (isspace((unsigned char)*text))
		text++;
	if (!*text)
		return true;
	if (*text == '+' && parse_duration(text + 1, &value)) {
		*time = base.start + MIN(value, UINT64_MAX - base.start);
		return true;
	}
	if (parse_duration(text, &value)) {
		*time = widen(value, text, is_end);
		return true;
	}
	if (!parse_wall(text, base.wall_start, &value))
		return fail_usage(error,
				  "--time: '%s' is not a time; give seconds as report prints them, "
				  "+SECONDS from the start, or HH:MM:SS",
				  text);
	if (!base.wall_start)
		return fail_usage(error, "--time: this file does not know the time of day; "
					 "give seconds as report prints them, or +SECONDS");
	value = widen(value, text, is_end) + base.start;
	*time = value - MIN(value, base.wall_start);
	return true;
}

bool time_range_parse(const char *text, uint64_t start, uint64_t wall_start, uint64_t *from,
		      uint64_t *to, struct error *error)
{
	const char *comma = strchr(text, ',');
	struct time_base base = {start, wall_start};

	*from = 0;
	*to = UINT64_MAX;
	if (!comma)
		return fail_usage(error, "--time: '%s' is not FROM,TO; either may be left empty",
				  text);
	AUTO_FREE char *first = duplicate(text, (size_t)(comma - text));

	if (!parse_end(first, base, false, from, error) ||
	    !parse_end(comma + 1, base, true, to, error))
		return false;
	return *from <= *to || fail_usage(error, "--time: '%s' ends before it starts", text);
}
