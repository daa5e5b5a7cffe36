#include "cli/itrace_options.h"

#include <ctype.h>

#include "store/spe_samples.h"

/* What follows the letter i. */
static struct error *parse_period(const char **text, u64 *period)
{
	char *unit;

	*period = 1;
	if (!isdigit((u8) * *text))
		return NULL;
	*period = strtoull(*text, &unit, 10) ?: 1;
	*text = unit + (*unit == 'i');
	if (*unit && *unit != 'i')
		return error_remedy(error_new(EINVAL, "an SPE trace has only periods of instructions"),
				    "Use i1i for each of its records.");
	return NULL;
}

static struct error *parse_itrace(void *field, const char *value, bool negated)
{
	struct itrace_options *options = CONTAINER_OF(field, struct itrace_options, skips);

	*options = (struct itrace_options){ .skips = negated };
	while (value && *value) {
		char letter = *value++;

		if (letter == ',' || letter == ' ')
			continue;
		if (!strchr(ITRACE_LETTERS, letter))
			return error_remedy(
				error_new(EINVAL, "tally makes no samples for the letter '%c'", letter),
				"It decodes Arm SPE: i1i for instructions, M for accesses, f and m for "
				"caches, t for the TLB, a for remote accesses and b for missed branches.");
		if (!strchr(options->letters, letter))
			options->letters[strlen(options->letters)] = letter;
		if (letter == 'i')
			TRY(parse_period(&value, &options->period));
	}
	return NULL;
}

#define OPTION_SETTINGS struct itrace_options
const struct option itrace_option_rows[] = {
	OPT_CALLBACK(0, "itrace", skips, "LETTERS", parse_itrace,
		     "the samples to make of an Arm SPE trace, such as i1i", .value_attached = true),
	OPT_END,
};
