#include "event/cpu_id.h"

#include <regex.h>

#include "base/cpuset.h"
#include "base/file.h"
#include "base/text.h"

#define MIDR_VERSION 0xf0000fULL /* the variant and the revision */

#ifdef __x86_64__
#include <cpuid.h>

static char *detect(void)
{
	unsigned int vendor[3], signature, unused;

	__cpuid(0, unused, vendor[0], vendor[2], vendor[1]);
	__cpuid(1, signature, unused, unused, unused);
	unsigned int family = signature >> 8 & 0xf, model = signature >> 4 & 0xf;

	if (family >= 6)
		model |= signature >> 12 & 0xf0;
	if (family == 0xf)
		family += signature >> 20 & 0xff;
	return mem_format("%.12s-%u-%X-%X", (const char *)vendor, family, model, signature & 0xf);
}
#else
static char *detect(void)
{
	struct cpuset online;
	AUTO(error_free) struct error *err = cpuset_of_machine("online", &online);

	return file_read("%s/devices/system/cpu/cpu%d/regs/identification/midr_el1", sysfs_root(),
			 err ? 0 : cpuset_next(&online, -1))
		       ?: mem_string("");
}
#endif

char *cpu_id_read(void)
{
	const char *given = getenv("PERF_CPUID");

	return given && *given ? mem_string(given) : detect();
}

bool cpu_id_is_arm(const char *id)
{
	return text_after(id, "0x") != NULL;
}

static bool midr_matches(u64 id, u64 first)
{
	return (id & ~MIDR_VERSION) == (first & ~MIDR_VERSION) && id >= first;
}

bool cpu_id_matches(const char *id, const char *pattern)
{
	regex_t regex;
	u64 midr;

	if (cpu_id_is_arm(id) && cpu_id_is_arm(pattern) && text_to_u64(pattern, &midr))
		return midr_matches(strtoull(id, NULL, 16), midr);
	/* A vendor's map has hundreds of rows, and most differ before their first special character. */
	size_t literal = strcspn(pattern, "([.\\^|*?{");

	if (literal && strncasecmp(id, pattern, literal - 1) != 0 && pattern[literal] != '|')
		return false;
	AUTO_FREE char *whole = mem_format("^(%s)(-[0-9A-F]+)?$", pattern);

	if (regcomp(&regex, whole, REG_EXTENDED | REG_NOSUB | REG_ICASE))
		return false;
	bool matches = regexec(&regex, id, 0, NULL, 0) == 0;

	regfree(&regex);
	return matches;
}
