#include "base/cpuset.h"

#include "base/file.h"
#include "base/text.h"

static bool parse_range(char *range, u64 *first, u64 *last)
{
	char *dash = strchr(range, '-');

	if (dash)
		*dash = '\0';
	return text_to_u64(range, first) && text_to_u64(dash ? dash + 1 : range, last) && *first <= *last &&
	       *last < CPUSET_LIMIT;
}

struct error *cpuset_parse(const char *list, struct cpuset *out)
{
	AUTO_STRVEC strvec ranges = { 0 };
	struct cpuset set = { 0 };
	u64 first, last;

	strvec_split(&ranges, list, ", \n");
	vec_for_each(range, &ranges) {
		if (!parse_range(*range, &first, &last))
			return error_remedy(error_new(EINVAL, "'%s' is not a list of CPUs", list),
					    "Write numbers below %d and ranges, as in 0-3,8.", CPUSET_LIMIT);
		for (u64 cpu = first; cpu <= last; cpu++)
			cpuset_add(&set, (int)cpu);
	}
	*out = set;
	return NULL;
}

void cpuset_format(const struct cpuset *set, struct strbuf *out)
{
	const char *separator = "";

	cpuset_for_each(cpu, set) {
		if (!cpuset_has(set, cpu - 1))
			strbuf_format(out, "%s%d", separator, cpu);
		else if (!cpuset_has(set, cpu + 1))
			strbuf_format(out, "-%d", cpu);
		separator = ",";
	}
}

struct error *cpuset_of_machine(const char *which, struct cpuset *out)
{
	AUTO_FREE char *list = file_read("%s/devices/system/cpu/%s", sysfs_root(), which);

	if (!list)
		return error_system(errno, "cannot read %s/devices/system/cpu/%s", sysfs_root(), which);
	return cpuset_parse(list, out);
}

int cpuset_count(const struct cpuset *set)
{
	int count = 0;

	for (size_t i = 0; i < ARRAY_SIZE(set->words); i++)
		count += set->words[i] ? __builtin_popcountll(set->words[i]) : 0;
	return count;
}

int cpuset_next(const struct cpuset *set, int cpu)
{
	for (cpu++; cpu < CPUSET_LIMIT; cpu += 64 - cpu % 64) {
		u64 rest = set->words[cpu / 64] >> cpu % 64;

		if (rest)
			return cpu + __builtin_ctzll(rest);
	}
	return -1;
}

int cpuset_end(const struct cpuset *set)
{
	int end = 0;

	cpuset_for_each(cpu, set)
		end = cpu + 1;
	return end;
}

void cpuset_intersect(struct cpuset *set, const struct cpuset *other)
{
	for (size_t i = 0; i < ARRAY_SIZE(set->words); i++)
		set->words[i] &= other->words[i];
}
