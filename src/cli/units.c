#include "cli/units.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/text.h"

#define LARGEST (INT64_MAX / 2)

struct unit {
	const char *name;
	u64 size;
};

/* Moves past a number and the first of the units that follows it. 0 if they are not there. */
static u64 take_amount(const char **text, const struct unit *units)
{
	char *unit = NULL;
	u64 number = isdigit((u8)(*text)[0]) ? strtoull(*text, &unit, 10) : 0;

	for (; unit && units->name; units++) {
		const char *rest = text_after(unit + strspn(unit, " "), units->name);

		if (rest && number <= LARGEST / units->size) {
			*text = rest;
			return number * units->size;
		}
	}
	return 0;
}

u64 units_bytes(const char *text)
{
	static const struct unit units[] = {
		{ "B", 1 }, { "K", 1 << 10 }, { "M", 1 << 20 }, { "G", 1 << 30 }, { 0 }
	};
	u64 bytes = take_amount(&text, units);

	return !*text || text_equal(text, "B") || text_equal(text, "iB") ? bytes : 0;
}

u64 units_ns(const char *text)
{
	static const struct unit units[] = { { "s", NS_PER_SECOND },	      { "m", NS_PER_SECOND * 60 },
					     { "h", NS_PER_SECOND * 3600 },   { "d", NS_PER_SECOND * 86400 },
					     { "w", NS_PER_SECOND * 604800 }, { 0 } };
	u64 ns = 0;

	for (const char *before = NULL; text != before && ns <= LARGEST;) {
		before = text;
		ns += take_amount(&text, units);
	}
	return *text || ns > LARGEST ? 0 : ns;
}

u64 units_short_ns(const char *text)
{
	static const struct unit units[] = { { "ns", 1 },	  { "us", NS_PER_US },
					     { "ms", NS_PER_MS }, { "s", NS_PER_SECOND },
					     { "", 1 },		  { 0 } };
	u64 ns = take_amount(&text, units);

	return *text ? 0 : ns;
}
