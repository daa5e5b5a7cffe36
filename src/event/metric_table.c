#include "event/metric_table.h"

#include <string.h>

static const struct metric_definition common[] = {
#include "common_metrics.inc"
};

const struct metric_table common_metrics = { common, ARRAY_SIZE(common) };

bool metric_in_group(const struct metric_definition *metric, const char *group)
{
	for (const char *at = metric->groups; *at; at += strspn(at, ";")) {
		size_t length = strcspn(at, ";");

		if (length == strlen(group) && strncasecmp(at, group, length) == 0)
			return true;
		at += length;
	}
	return false;
}
