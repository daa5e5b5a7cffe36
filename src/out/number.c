#include "out/number.h"

#include <langinfo.h>
#include <limits.h>
#include <locale.h>
#include <math.h>

#define MAX_DECIMALS 15

struct number_style number_style_of_user(bool group_digits)
{
	struct number_style style = {};
	locale_t locale = newlocale(LC_NUMERIC_MASK, "", (locale_t)0);

	if (!locale)
		return style;
	snprintf(style.point, sizeof(style.point), "%s", nl_langinfo_l(RADIXCHAR, locale));
	if (group_digits) {
		snprintf(style.thousands, sizeof(style.thousands), "%s", nl_langinfo_l(THOUSEP, locale));
		snprintf(style.grouping, sizeof(style.grouping), "%s", nl_langinfo_l(GROUPING, locale));
	}
	freelocale(locale);
	return style;
}

/* `grouping` gives the size of each group from the right; its last size repeats. */
static void add_grouped(struct strbuf *out, const char *digits, size_t count, const char *thousands,
			const char *grouping)
{
	size_t size = (unsigned char)grouping[0];

	if (size && size < CHAR_MAX && count > size) {
		add_grouped(out, digits, count - size, thousands, grouping + (grouping[1] != 0));
		strbuf_add(out, thousands);
		digits += count - size;
		count = size;
	}
	strbuf_add_bytes(out, digits, count);
}

void number_add_whole(struct strbuf *out, u64 value, const struct number_style *style)
{
	char digits[20], *end = digits + sizeof(digits), *first = end;

	do
		*--first = (char)('0' + value % 10);
	while (value /= 10);
	if (style && style->thousands[0])
		add_grouped(out, first, end - first, style->thousands, style->grouping);
	else
		strbuf_add_bytes(out, first, end - first);
}

void number_add_hex(struct strbuf *out, u64 value, int width)
{
	int digits = 16 - __builtin_clzll(value | 1) / 4;

	strbuf_repeat(out, ' ', width - digits);
	for (char *first = strbuf_extend(out, digits); digits--; value >>= 4)
		first[digits] = "0123456789abcdef"[value & 15];
}

static void add_fraction(struct strbuf *out, u64 fraction, int decimals, const struct number_style *style)
{
	if (style && style->point[0])
		strbuf_add(out, style->point);
	else
		strbuf_add_char(out, '.');
	char *digits = strbuf_extend(out, decimals);

	for (int i = decimals - 1; i >= 0; i--, fraction /= 10)
		digits[i] = (char)('0' + fraction % 10);
}

void number_add_fixed(struct strbuf *out, double value, int decimals, const struct number_style *style)
{
	if (!(fabs(value) < 0x1p63) || decimals > MAX_DECIMALS) {
		strbuf_format(out, "%.*f", decimals, value);
		return;
	}
	s64 one = 1;

	for (int i = 0; i < decimals; i++)
		one *= 10;
	s64 whole = (s64)fabs(value);
	/* As in printf, a tie goes to the even digit. */
	s64 odd = decimals ? 0 : whole % 2;
	s64 fraction = llrint((fabs(value) - (double)whole) * (double)one + (double)odd) - odd;

	if (value < 0 && (whole || fraction))
		strbuf_add_char(out, '-');
	number_add_whole(out, whole + (fraction == one), style);
	if (decimals)
		add_fraction(out, fraction, decimals, style);
}

void number_add_for_machines(struct strbuf *out, double value)
{
	number_add_fixed(out, value, value == floor(value) ? 0 : MACHINE_DECIMALS, NULL);
}

void number_add_seconds(struct strbuf *out, u64 ns, const struct number_style *style)
{
	number_add_whole(out, ns / 1000000000, style);
	add_fraction(out, ns % 1000000000, 9, style);
}

const char *number_shorten(double *value)
{
	static const char *const prefixes[] = { "", "K", "M", "G" };
	size_t steps = 0;

	for (; steps + 1 < ARRAY_SIZE(prefixes) && *value > 1000; steps++)
		*value /= 1000;
	return prefixes[steps];
}
