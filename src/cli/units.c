#include "cli/units.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/text.h"

#define LARGEST (INT64_MAX / 2)

struct unit {
	char letter;
	u64 size;
};

/* Moves past a number and one of the units' letters. 0 if they are not there. */
static u64 take_amount(const char **text, const struct unit *units)
{
	char *letter = NULL;
	u64 number = isdigit((u8) * *text) ? strtoull(*text, &letter, 10) : 0;

	for (; letter && units->letter; units++) {
		if (*letter == units->letter && number <= LARGEST / units->size) {
			*text = letter + 1;
			return number * units->size;
		}
	}
	return 0;
}

u64 units_bytes(const char *text)
{
	static const struct unit units[] = {
		{ 'B', 1 }, { 'K', 1 << 10 }, { 'M', 1 << 20 }, { 'G', 1 << 30 }, { 0 }
	};
	u64 bytes = take_amount(&text, units);

	return !*text || text_equal(text, "B") || text_equal(text, "iB") ? bytes : 0;
}

u64 units_ns(const char *text)
{
	static const struct unit units[] = { { 's', NS_PER_SECOND },	      { 'm', NS_PER_SECOND * 60 },
					     { 'h', NS_PER_SECOND * 3600 },   { 'd', NS_PER_SECOND * 86400 },
					     { 'w', NS_PER_SECOND * 604800 }, { 0 } };
	u64 ns = 0;

	for (const char *before = NULL; text != before && ns <= LARGEST;) {
		before = text;
		ns += take_amount(&text, units);
	}
	return *text || ns > LARGEST ? 0 : ns;
}
