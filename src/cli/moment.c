#include "cli/moment.h"

#include "base/clock.h"
#include "base/text.h"
#include "cli/units.h"

#define DIGITS "0123456789"

/* As typed. */
struct calendar_time {
	struct tm fields;
	bool has_date, has_zone;
	long zone; /* seconds east of UTC */
};

/* Moves past what `format` reads. strptime() also changes `fields` when it fails. */
static bool take(const char **text, const char *format, struct tm *fields)
{
	struct tm read = *fields;
	const char *rest = strptime(*text, format, &read);

	if (rest) {
		*fields = read;
		*text = rest;
	}
	return rest;
}

static bool take_date(const char **text, struct tm *fields)
{
	if (take(text, "yesterday", fields)) {
		fields->tm_mday--;
		return true;
	}
	if (take(text, "today", fields))
		return true;
	struct tm typed = *fields;
	const char *rest = *text;

	if (!take(&rest, "%Y-%m-%d", &typed))
		return false;
	struct tm real = typed;

	/* February the 30th would become a day in March. */
	if (timegm(&real) < 0 || real.tm_mday != typed.tm_mday)
		return false;
	*fields = typed;
	*text = rest + (*rest == 'T');
	return true;
}

static bool parse_calendar(const char *text, u64 now, struct calendar_time *out)
{
	struct tm *fields = &out->fields;

	localtime_r(&(time_t){ (time_t)(now / NS_PER_SECOND) }, fields);
	fields->tm_hour = fields->tm_min = fields->tm_sec = 0;
	out->has_date = take_date(&text, fields);
	if (!take(&text, " %H:%M", fields))
		return out->has_date && !*text;
	if (take(&text, ":%S", fields) && *text == '.')
		text += 1 + strspn(text + 1, DIGITS);
	fields->tm_gmtoff = 0;
	out->has_zone = take(&text, " UTC", fields) || take(&text, " %z", fields);
	out->zone = fields->tm_gmtoff;
	return !*text;
}

static s64 seconds_of(const struct calendar_time *time, int days_later)
{
	struct tm fields = time->fields;

	fields.tm_mday += days_later;
	fields.tm_isdst = -1;
	return time->has_zone ? timegm(&fields) - time->zone : mktime(&fields);
}

/* Another zone's day may be either side of ours. */
static s64 occurrence(struct calendar_time *time, u64 now, u64 after)
{
	time_t near = (time_t)((after ?: now) / NS_PER_SECOND);
	int days = after ? -2 : 2;
	struct tm day;

	localtime_r(&near, &day);
	time->fields.tm_year = day.tm_year;
	time->fields.tm_mon = day.tm_mon;
	time->fields.tm_mday = day.tm_mday;
	while (after ? seconds_of(time, days) <= near : seconds_of(time, days) > near)
		days += after ? 1 : -1;
	return seconds_of(time, days);
}

/* "10m", "-10m" or "10m ago". 0 for anything else. */
static u64 parse_ago(const char *text)
{
	AUTO_FREE char *length = mem_string(text + (*text == '-'));

	if (text_ends_with(length, " ago"))
		*strrchr(length, ' ') = '\0';
	return units_ns(length);
}

struct error *moment_parse(const char *text, u64 now, u64 after, u64 *out)
{
	struct calendar_time time = { 0 };
	u64 ago = parse_ago(text), seconds = 0;

	if (ago || text_equal(text, "now")) {
		*out = now - MIN(ago, now - 1);
		return NULL;
	}
	if (parse_calendar(text, now, &time))
		seconds = time.has_date ? seconds_of(&time, 0) : occurrence(&time, now, after);
	else if (*text != '@' || !text_to_u64(text + 1, &seconds))
		seconds = 0;
	if (!seconds || seconds > INT64_MAX / NS_PER_SECOND)
		return error_remedy(error_new(EINVAL, "'%s' is not a time", text),
				    "Write 10m or 1h30m for so long ago, 13:05, '2027-01-02 13:05', or "
				    "2027-01-02T13:05:00Z.");
	*out = seconds * NS_PER_SECOND;
	return NULL;
}
