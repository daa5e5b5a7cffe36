#include "cli/history_options.h"

#include "cli/units.h"
#include "store/history_writer.h"

static struct error *parse_size(void *field, const char *value, bool negated)
{
	*(u64 *)field = negated ? 0 : units_bytes(value);
	return negated || *(u64 *)field ? NULL
					: error_new(EINVAL, "'%s' is not a size such as 500M or 2G", value);
}

static struct error *parse_age(void *field, const char *value, bool negated)
{
	*(u64 *)field = negated ? 0 : units_ns(value);
	return negated || *(u64 *)field ? NULL
					: error_new(EINVAL, "'%s' is not a time such as 12h or 30d", value);
}

#define BASE_HELP "the history's folder (default /var/lib/tally, or ~/.local/state/tally)"

#define OPTION_SETTINGS struct history_plan
const struct option history_plan_options[] = {
	OPT_STRING(0, "base", base, "DIR", BASE_HELP),
	OPT_CALLBACK(0, "history-size", max_bytes, "SIZE", parse_size, "keep at most this much (default 1G)"),
	OPT_CALLBACK(0, "history-age", max_age, "TIME", parse_age, "keep it this long (default 7d)"),
	OPT_END,
};
