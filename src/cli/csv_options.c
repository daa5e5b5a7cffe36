#include "cli/csv_options.h"

#include "base/text.h"

struct error *csv_parse_separator(void *field, const char *value, bool negated)
{
	if (value && strpbrk(value, "\"\r\n"))
		return error_remedy(
			error_new(EINVAL, "a field separator cannot hold a quote or a line break"),
			"Use another, such as a comma or a tab.");
	*(const char **)field = value && text_equal(value, "\\t") ? "\t" : value;
	return NULL;
}

const struct option separator_option_rows[] = {
	{ OPTION_CALLBACK, 'x', "field-separator", "TEXT", "print CSV with this separator",
	  .parse = csv_parse_separator },
	OPT_END,
};

struct error *csv_check_json(const char *separator, bool json)
{
	return separator && json ? error_new(EINVAL, "-x and -j each choose the format; give only one")
				 : NULL;
}
