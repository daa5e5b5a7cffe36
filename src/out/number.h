/* Writes numbers without printf, which would take most of the time of a large report. */
#pragma once

#include "base/strbuf.h"

#define MACHINE_DECIMALS 6

/* How people write numbers. All zero is the C locale's way. */
struct number_style {
	char point[8];
	char thousands[8];
	char grouping[8]; /* as in struct lconv */
};

/* From the user's LC_NUMERIC. The process's own locale is left alone. */
struct number_style number_style_of_user(bool group_digits);

/* `style` may be NULL. */
void number_add_whole(struct strbuf *out, u64 value, const struct number_style *style);
/* As "%*llx". */
void number_add_hex(struct strbuf *out, u64 value, int width);
/* As "%.*f", for a finite value. */
void number_add_fixed(struct strbuf *out, double value, int decimals, const struct number_style *style);
/* For machines: a whole number as one, and any other with MACHINE_DECIMALS. */
void number_add_for_machines(struct strbuf *out, double value);
/* Seconds, with nine decimals. */
void number_add_seconds(struct strbuf *out, u64 ns, const struct number_style *style);

/* Divides `value` by 1000 up to three times while it is above that, and returns "", "K", "M" or "G". */
const char *number_shorten(double *value);

/* 0 if there is no whole. */
static inline double number_percent(u64 part, u64 whole)
{
	return whole ? 100.0 * (double)part / (double)whole : 0;
}
