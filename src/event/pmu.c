#include "event/pmu.h"

#include <ctype.h>
#include <fnmatch.h>

#include "base/file.h"
#include "base/text.h"

static int compare_naturally(const void *a, const void *b)
{
	return strverscmp(*(char *const *)a, *(char *const *)b);
}

const pmu_refs *pmu_set_all(struct pmu_set *set)
{
	AUTO_STRVEC strvec names = { 0 };

	if (set->listed)
		return &set->all;
	set->listed = true;
	file_list(&names, "%s/bus/event_source/devices", sysfs_root());
	vec_sort(&names, compare_naturally);
	vec_for_each(name, &names) {
		struct pmu *pmu = NEW(struct pmu);

		pmu->set = set;
		pmu->folder = mem_format("%s/bus/event_source/devices/%s", sysfs_root(), *name);
		pmu->name = MOVE(*name);
		vec_push(&set->all, pmu);
	}
	return &set->all;
}

static struct cpuset *read_cpus(const struct pmu *pmu, const char *file)
{
	AUTO_FREE char *list = file_read("%s/%s", pmu->folder, file);
	struct cpuset cpus;

	if (!list)
		return NULL;
	AUTO(error_free) struct error *err = cpuset_parse(list, &cpus);

	return err ? NULL : mem_copy(&cpus, sizeof(cpus));
}

void pmu_load(struct pmu *pmu)
{
	if (pmu->loaded)
		return;
	pmu->loaded = true;
	pmu->type = file_read_number(UINT32_MAX, "%s/type", pmu->folder);
	pmu->cpus = read_cpus(pmu, "cpus");
	pmu->core = pmu->cpus || text_equal(pmu->name, "cpu");
	if (!pmu->core) {
		pmu->cpus = read_cpus(pmu, "cpumask");
		pmu->uncore = pmu->cpus && !text_after(pmu->name, ARM_SPE_PMU);
	}
}

/* A server has hundreds of uncore PMUs, and every `stat` asks this: look at as few files as will do. */
static bool may_be_core(const struct pmu *pmu)
{
	if (text_after(pmu->name, "uncore_"))
		return false;
	AUTO_FREE char *cpus = mem_format("%s/cpus", pmu->folder);

	return text_equal(pmu->name, "cpu") || access(cpus, F_OK) == 0;
}

static int compare_by_type(const void *a, const void *b)
{
	return COMPARE((*(struct pmu *const *)a)->type, (*(struct pmu *const *)b)->type);
}

void pmu_load_in_order(pmu_refs *pmus)
{
	bool all_cores = true;

	vec_for_each(pmu, pmus) {
		pmu_load(*pmu);
		all_cores &= (*pmu)->core;
	}
	if (all_cores)
		vec_sort(pmus, compare_by_type);
}

const pmu_refs *pmu_set_cores(struct pmu_set *set)
{
	if (set->cores_found)
		return &set->cores;
	set->cores_found = true;
	pmu_set_all(set);
	vec_for_each(pmu, &set->all)
		if (may_be_core(*pmu))
			vec_push(&set->cores, *pmu);
	pmu_load_in_order(&set->cores);
	return &set->cores;
}

bool pmu_set_is_core(struct pmu_set *set, const char *name)
{
	vec_for_each(pmu, pmu_set_cores(set))
		if (text_equal((*pmu)->name, name))
			return true;
	return false;
}

struct pmu *pmu_set_find_type(struct pmu_set *set, u32 type)
{
	pmu_set_all(set);
	vec_for_each(pmu, &set->all) {
		pmu_load(*pmu);
		if ((*pmu)->type == type)
			return *pmu;
	}
	return NULL;
}

/* An instance's number is decimal, or an address of three or more hex digits. */
static bool is_instance_number(const char *text)
{
	size_t length = strlen(text);

	return length && (strspn(text, "0123456789") == length ||
			  (length > 2 && strspn(text, "0123456789abcdefABCDEF") == length));
}

size_t pmu_family_length(const struct pmu *pmu)
{
	const char *last = strrchr(pmu->name, '_');

	return last && is_instance_number(last + 1) ? (size_t)(last - pmu->name) : strlen(pmu->name);
}

bool pmu_matches(const struct pmu *pmu, const char *typed)
{
	const char *name = text_after(pmu->name, "uncore_") ?: pmu->name;

	typed = text_after(typed, "uncore_") ?: typed;
	const char *suffix = text_after(name, typed);

	if (fnmatch(typed, name, 0) == 0)
		return true;
	if (!suffix || !*typed)
		return false;
	/* imc_1 is one instance, and does not stand for imc_10. */
	return *suffix == '_' ? is_instance_number(suffix + 1)
			      : !isdigit((unsigned char)suffix[-1]) && is_instance_number(suffix);
}

void pmu_set_match(struct pmu_set *set, const char *name, pmu_refs *out)
{
	pmu_set_all(set);
	vec_for_each(pmu, &set->all) {
		if (text_equal((*pmu)->name, name)) {
			vec_push(out, *pmu);
			return;
		}
	}
	vec_for_each(pmu, &set->all)
		if (pmu_matches(*pmu, name))
			vec_push(out, *pmu);
}

void pmu_set_free(struct pmu_set *set)
{
	vec_for_each(pmu, &set->all) {
		free((*pmu)->name);
		free((*pmu)->folder);
		free((*pmu)->cpus);
		strvec_free(&(*pmu)->kernel_events);
		strvec_free(&(*pmu)->events);
		free(*pmu);
	}
	vec_free(&set->all);
	vec_free(&set->cores);
	tables_free(&set->tables);
	error_free(set->tables_failure);
}

void pmu_format_names(const struct pmu *pmu, strvec *out)
{
	file_list(out, "%s/format", pmu->folder);
}

/* The file reads like "config1:0-7,32". */
bool pmu_read_format(const struct pmu *pmu, const char *name, struct pmu_format *out)
{
	AUTO_FREE char *text = file_read("%s/format/%s", pmu->folder, name);
	const char *number = text ? text_after(text, "config") : NULL;
	const char *colon = number ? strchr(number, ':') : NULL;
	struct cpuset bits;

	if (!colon)
		return false;
	AUTO(error_free) struct error *err = cpuset_parse(colon + 1, &bits);

	if (err || !bits.words[0])
		return false;
	*out = (struct pmu_format){ .config = strtoul(number, NULL, 10), .bits = bits.words[0] };
	return true;
}

u64 pmu_format_limit(struct pmu_format format)
{
	return UINT64_MAX >> (64 - __builtin_popcountll(format.bits));
}
