#include "host/model/time_range.h"

#include <ctype.h>
#include <time.h>

#include "common/util.h"
#include "host/base/quantity.h"

/* One end of the range. */
struct range_end {
	const char *text;
	bool is_last;
	bool is_wall; /* a time of day, which has yet to be found */
	uint64_t time;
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

static bool parse_ticks(struct range_end *end, uint64_t start, struct error *error)
{
	uint64_t base = *end->text == '+' ? start : 0, ticks;

	if (!parse_count(end->text + (*end->text == '+'), &ticks))
		return fail_usage(
			error,
			"--time: this file's clock counts ticks, and '%s' is not a number of "
			"them; give one as report prints it, or +TICKS from the start",
			end->text);
	end->time = base + MIN(ticks, UINT64_MAX - base);
	return true;
}

static bool parse_end(struct range_end *end, uint64_t start, const struct target_clock *clock,
		      struct error *error)
{
	uint64_t value;

	while (isspace((unsigned char)*end->text))
		end->text++;
	if (!*end->text)
		return true;
	if (clock->is_unscaled)
		return parse_ticks(end, start, error);
	if (*end->text == '+' && parse_duration(end->text + 1, &value)) {
		end->time = start + MIN(value, UINT64_MAX - start);
		return true;
	}
	if (parse_duration(end->text, &value)) {
		end->time = widen(value, end->text, end->is_last);
		return true;
	}
	/* Any day will do to check the form, but the first has times before 1970 in some zones. */
	end->is_wall = parse_wall(end->text, 7 * 86400 * SECOND, &value);
	if (!end->is_wall)
		return fail_usage(error,
				  "--time: '%s' is not a time; give seconds as report prints them, "
				  "+SECONDS from the start, or HH:MM:SS",
				  end->text);
	return clock_knows_wall(clock) ||
	       fail_usage(error, "--time: this file does not know the time of day; "
				 "give seconds as report prints them, or +SECONDS");
}

/* When the clock would show the end's time of day if it always ran as it does at `time`. */
static uint64_t as_seen_at(const struct range_end *end, struct target_clock *clock, uint64_t time)
{
	uint64_t now = clock_to_wall(clock, time), wall;

	if (!parse_wall(end->text, now, &wall))
		return 0;
	wall = widen(wall, end->text, end->is_last);
	return wall < now ? time - MIN(now - wall, time)
			  : time + MIN(wall - now, UINT64_MAX - time);
}

/* The first moment at which the clock shows a time within the range. UINT64_MAX if it never does.
 */
static uint64_t find_first(const struct range_end *first, const struct range_end *last,
			   struct target_clock *clock, uint64_t start)
{
	for (uint64_t time = start, next; time < UINT64_MAX; time = next) {
		uint64_t found = as_seen_at(first, clock, time);

		next = clock_wall_span(clock, time).to;
		if (found < next && (!last->is_wall || as_seen_at(last, clock, time) >= time))
			return time == start ? found : MAX(found, time);
	}
	return UINT64_MAX;
}

/* The moment at which the clock next passes the time, by running or by a step. */
static uint64_t find_last(const struct range_end *last, struct target_clock *clock, uint64_t start)
{
	bool was_before = false;

	for (uint64_t time = start, next; time < UINT64_MAX; time = next) {
		uint64_t found = as_seen_at(last, clock, time);

		next = clock_wall_span(clock, time).to;
		if (found >= time && found < next)
			return found;
		if (found < time && was_before)
			return time - 1;
		was_before = found >= time;
	}
	return as_seen_at(last, clock, start);
}

bool time_range_read(const char *text, uint64_t start, struct target_clock *clock, uint64_t *from,
		     uint64_t *to, struct error *error)
{
	const char *comma = strchr(text, ',');

	if (!comma)
		return fail_usage(error, "--time: '%s' is not FROM,TO; either may be left empty",
				  text);
	AUTO_FREE char *before_comma = duplicate(text, (size_t)(comma - text));
	struct range_end first = {.text = before_comma};
	struct range_end last = {.text = comma + 1, .is_last = true, .time = UINT64_MAX};

	if (!parse_end(&first, start, clock, error) || !parse_end(&last, start, clock, error))
		return false;
	*from = first.is_wall ? find_first(&first, &last, clock, start) : first.time;
	if (first.is_wall && *from == UINT64_MAX) {
		/* The range is before the recording, or the clock stepped over it. */
		*from = *to = 0;
		return true;
	}
	*to = last.is_wall ? find_last(&last, clock, MAX(*from, start)) : last.time;
	return *from <= *to || fail_usage(error, "--time: '%s' ends before it starts", text);
}
