#include "store/time_ranges.h"

#include <ctype.h>
#include <math.h>

#include "base/clock.h"

/* Exact, where a double would lose nanoseconds. Leaves *ns alone if there is no number. */
static bool take_seconds(const char **text, u64 *ns)
{
	u64 seconds = 0, fraction = 0;
	const char *start = *text;

	for (; isdigit(**text); ++*text)
		if ((seconds = 10 * seconds + **text - '0') >= UINT64_MAX / NS_PER_SECOND)
			return false;
	if (**text == '.')
		for (u64 worth = (++*text, NS_PER_SECOND / 10); worth && isdigit(**text); worth /= 10)
			fraction += worth * (*(*text)++ - '0');
	if (*text > start)
		*ns = seconds * NS_PER_SECOND + fraction;
	return true;
}

static bool take_mark(const char **text, char mark)
{
	return **text == mark && ++*text;
}

static bool parse_seconds(const char *text, struct time_range *out)
{
	*out = (struct time_range){ 0 };
	if (!take_seconds(&text, &out->first) || (take_mark(&text, ',') && !take_seconds(&text, &out->last)))
		return false;
	out->last = out->last ?: UINT64_MAX;
	return !*text && out->first <= out->last;
}

static bool take_percentage(const char **text, double *share)
{
	char *end;

	*share = strtod(*text, &end) / 100;
	if (end == *text)
		return false;
	*text = end;
	return take_mark(text, '%');
}

static bool parse_shares(const char *text, struct time_range whole, struct time_range *out)
{
	double from = 0, to, length = (double)(whole.last - whole.first);

	if (!take_percentage(&text, &to))
		return false;
	if (take_mark(&text, '/')) {
		char *end;
		double slice = (double)strtoul(text, &end, 10);

		from = to * (slice - 1);
		to *= slice;
		text = end;
	} else if (take_mark(&text, '-')) {
		from = to;
		if (!take_percentage(&text, &to))
			return false;
	}
	if (*text || !(from >= 0 && from < to && to <= 1 + 1e-9))
		return false;
	/* Slices that touch share no sample. */
	*out = (struct time_range){ whole.first + (u64)round(from * length),
				    to >= 1 - 1e-9 ? whole.last : whole.first + (u64)round(to * length) - 1 };
	return true;
}

struct error *time_ranges_parse(const char *text, struct time_range whole, time_ranges *out)
{
	bool in_shares = strchr(text, '%');
	AUTO_STRVEC strvec items = { 0 };

	if (in_shares && (!whole.last || whole.last < whole.first))
		return error_remedy(error_new(EINVAL, "the recording does not say when it starts and ends"),
				    "Give --time in seconds, as `tally script` shows them.");
	strvec_split(&items, text, in_shares ? ", " : " ");
	vec_for_each(item, &items) {
		struct time_range *range = vec_extend(out, 1);

		if (!(in_shares ? parse_shares(*item, whole, range) : parse_seconds(*item, range)))
			return error_remedy(
				error_new(EINVAL, "--time: '%s' is not a range of time", *item),
				"Write START,STOP in seconds, or percentages such as 10%%/2 or 0%%-10%%.");
	}
	return NULL;
}
