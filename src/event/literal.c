#include "event/literal.h"

#include <math.h>

#include "base/file.h"
#include "base/intern.h"
#include "base/text.h"

#ifdef __x86_64__
#include <cpuid.h>
#endif

struct question {
	struct pmu_set *pmus;
	struct literal_scope scope;
	const char *file;
};

static double count_cpus(const struct question *question)
{
	struct cpuset cpus;
	AUTO(error_free) struct error *err = cpuset_of_machine(question->file, &cpus);

	return err ? NAN : (double)cpuset_count(&cpus);
}

/* The CPUs of one core, die or package all have the same list of its CPUs. */
static double count_lists(const struct question *question)
{
	AUTO_INTERN struct intern lists = { 0 };
	struct cpuset online;
	AUTO(error_free) struct error *err = cpuset_of_machine("online", &online);

	if (err)
		return NAN;
	cpuset_for_each(cpu, &online) {
		const char *path = "%s/devices/system/cpu/cpu%d/topology/%s";
		/* Only x86 has dies. */
		AUTO_FREE char *list = file_read(path, sysfs_root(), cpu, question->file)
					       ?: file_read(path, sysfs_root(), cpu, "package_cpus_list");

		if (!list)
			return NAN;
		intern_string(&lists, list);
	}
	return (double)lists.keys.count;
}

static double smt_on(const struct question *question)
{
	return file_read_number(0, "%s/devices/system/cpu/smt/active", sysfs_root()) > 0;
}

static double core_wide(const struct question *question)
{
	return question->scope.whole_cores;
}

static double has_pmem(const struct question *question)
{
	AUTO_FREE char *path = mem_format("%s/firmware/acpi/tables/NFIT", sysfs_root());

	return access(path, F_OK) == 0;
}

static double slots(const struct question *question)
{
	const pmu_refs *cores = pmu_set_cores(question->pmus);
	AUTO_FREE char *text = cores->count == 1 ? file_read("%s/caps/slots", cores->items[0]->folder) : NULL;
	u64 count;

	return text && text_to_u64(text, &count) && count ? (double)count : NAN;
}

static double tsc_frequency(const struct question *question)
{
#ifdef __x86_64__
	unsigned int divisor, multiplier, crystal_hz, unused;

	if (__get_cpuid(0x15, &divisor, &multiplier, &crystal_hz, &unused) && divisor && multiplier &&
	    crystal_hz)
		return (double)crystal_hz * multiplier / divisor;
#endif
	/* Older Intel CPUs have it only in their name, as in "Xeon Gold 6130 CPU @ 2.10GHz". */
	AUTO_FREE char *name = file_proc_value("/proc/cpuinfo", "model name");
	const char *at = name ? strrchr(name, '@') : NULL;

	return at && text_ends_with(at, "GHz") ? strtod(at + 1, NULL) * 1e9 : NAN;
}

static const struct literal {
	const char *name;
	double (*answer)(const struct question *question); /* NAN if the machine does not say */
	const char *file;				   /* for those that are sizes */
} literals[] = {
	{ "#num_cpus", count_cpus, "present" },
	{ "#num_cpus_online", count_cpus, "online" },
	{ "#num_cores", count_lists, "core_cpus_list" },
	{ "#num_dies", count_lists, "die_cpus_list" },
	{ "#num_packages", count_lists, "package_cpus_list" },
	{ "#smt_on", smt_on, NULL },
	{ "#core_wide", core_wide, NULL },
	{ "#has_pmem", has_pmem, NULL },
	{ "#slots", slots, NULL },
	{ "#system_tsc_freq", tsc_frequency, NULL },
};

struct error *literal_value(const char *name, struct pmu_set *pmus, struct literal_scope scope, double *out)
{
	AUTO_STRBUF struct strbuf known = { 0 };

	for (const struct literal *literal = literals; literal < literals + ARRAY_SIZE(literals); literal++) {
		strbuf_format(&known, "%s%s", known.length ? ", " : "", literal->name);
		if (strcasecmp(name, literal->name) != 0)
			continue;
		*out = literal->answer(&(struct question){ pmus, scope, literal->file });
		if (literal->file && scope.one_socket)
			*out /= count_lists(&(struct question){ .file = "package_cpus_list" });
		return isnan(*out) ? error_new(ENOENT, "this machine does not tell its %s", name) : NULL;
	}
	return error_remedy(error_new(EINVAL, "unknown literal '%s'", name), "The literals are %s.",
			    known.text);
}
