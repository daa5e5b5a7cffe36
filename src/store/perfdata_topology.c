#include "store/perfdata_topology.h"

#include "base/file.h"
#include "base/intern.h"
#include "base/text.h"
#include "records/encode.h"
#include "store/perfdata_features.h"

enum {
	CACHE_VERSION = 1
};

/* A list of: u32 node, u64 kB in all, u64 kB free, its CPUs as a string. */
static void put_nodes(struct strbuf *out)
{
	AUTO_STRVEC strvec names = { 0 };
	AUTO_STRBUF struct strbuf nodes = { 0 };
	u32 count = 0;
	u64 node;

	file_list(&names, "%s/devices/system/node", sysfs_root());
	vec_for_each(name, &names) {
		AUTO_FREE char *cpus = file_read("%s/devices/system/node/%s/cpulist", sysfs_root(), *name);

		if (!cpus || !text_to_u64(text_after(*name, "node") ?: "", &node))
			continue;
		encode_u32(&nodes, node);
		strbuf_repeat(&nodes, 0, 2 * sizeof(u64));
		perfdata_put_string(&nodes, cpus);
		count++;
	}
	encode_u32(out, count);
	strbuf_add_bytes(out, nodes.text, nodes.length);
}

/*
 * u32 level, line size, sets and ways; then type, size and CPUs as strings. False if there is no such cache.
 */
static bool put_cache(struct strbuf *out, int cpu, int index)
{
	static const char *const numbers[] = { "level", "coherency_line_size", "number_of_sets",
					       "ways_of_associativity" };
	static const char *const strings[] = { "type", "size", "shared_cpu_list" };
	AUTO_FREE char *folder =
		mem_format("%s/devices/system/cpu/cpu%d/cache/index%d", sysfs_root(), cpu, index);

	if (access(folder, F_OK))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		encode_u32(out, file_read_number(0, "%s/%s", folder, numbers[i]));
	for (size_t i = 0; i < ARRAY_SIZE(strings); i++) {
		AUTO_FREE char *text = file_read("%s/%s", folder, strings[i]);

		perfdata_put_string(out, text ?: "");
	}
	return true;
}

static void put_caches(struct strbuf *out)
{
	AUTO_INTERN struct intern caches = { 0 };
	AUTO_STRBUF struct strbuf cache = { 0 };
	struct cpuset online = { 0 };

	error_free(cpuset_of_machine("online", &online));
	/* perf takes a CPU's last cache for its highest, so they go in order of index. */
	for (size_t index = 0, before = SIZE_MAX; caches.keys.count != before; index++) {
		before = caches.keys.count;
		cpuset_for_each(cpu, &online) {
			if (put_cache(&cache, cpu, (int)index))
				intern_bytes(&caches, cache.text, cache.length);
			strbuf_truncate(&cache, 0);
		}
	}
	encode_u32(out, CACHE_VERSION);
	encode_u32(out, caches.keys.count);
	vec_for_each(each, &caches.keys)
		strbuf_add_bytes(out, each->bytes, each->size);
}

void perfdata_add_nodes_and_caches(struct perfdata_header *header)
{
	put_nodes(&header->features[FEATURE_NUMA_TOPOLOGY]);
	put_caches(&header->features[FEATURE_CACHE]);
}

/* Of `wanted`, those in the list that comes next. */
static struct cpuset take_cpus(struct cursor *in, const struct cpuset *wanted, int *first)
{
	struct cpuset cpus = { 0 };

	error_free(cpuset_parse(perfdata_take_string(in), &cpus));
	*first = cpuset_next(&cpus, -1);
	cpuset_intersect(&cpus, wanted);
	return cpus;
}

static void skip_strings(struct cursor *in)
{
	for (u32 count = cursor_u32(in); count && cursor_left(in); count--)
		perfdata_take_string(in);
}

static int known_id(u32 id)
{
	return id == UINT32_MAX ? 0 : (int)id;
}

/*
 * Lists of siblings, then each CPU's core and socket; where there are dies, their lists and each CPU's die.
 */
static bool read_cores(const struct perfdata_header *header, const struct cpuset *cpus,
		       struct cpu_place *places)
{
	struct cursor sizes = perfdata_feature(header, FEATURE_NRCPUS),
		      in = perfdata_feature(header, FEATURE_CPU_TOPOLOGY);
	u32 present = cursor_u32(&sizes), count = MIN(present, (u32)CPUSET_LIMIT);

	skip_strings(&in);
	skip_strings(&in);
	for (u32 cpu = 0; cpu < count; cpu++) {
		int core = known_id(cursor_u32(&in)), socket = known_id(cursor_u32(&in));

		if (!cpuset_has(cpus, (int)cpu))
			continue;
		places[cpu].socket = socket;
		places[cpu].core = places[cpu].kind == PLACE_CORE ? core : 0;
	}
	if (in.failed || (int)count < cpuset_end(cpus))
		return false;
	skip_strings(&in);
	for (u32 cpu = 0; cpu < count; cpu++) {
		int die = known_id(cursor_u32(&in));

		if (cpuset_has(cpus, (int)cpu) && places[cpu].kind != PLACE_SOCKET)
			places[cpu].die = die;
	}
	return true;
}

static bool read_nodes(const struct perfdata_header *header, const struct cpuset *cpus,
		       struct cpu_place *places)
{
	struct cursor in = perfdata_feature(header, FEATURE_NUMA_TOPOLOGY);
	int first;

	for (u32 count = cursor_u32(&in); count && !in.failed; count--) {
		u32 node = cursor_u32(&in);

		cursor_take(&in, 2 * sizeof(u64));
		struct cpuset members = take_cpus(&in, cpus, &first);

		cpuset_for_each(cpu, &members)
			places[cpu].node = (int)node;
	}
	return !in.failed;
}

static bool read_caches(const struct perfdata_header *header, const struct cpuset *cpus, int wanted_level,
			struct cpu_place *places)
{
	struct cursor in = perfdata_feature(header, FEATURE_CACHE);
	bool readable = cursor_u32(&in) == CACHE_VERSION;
	int first;

	cpuset_for_each(cpu, cpus) {
		places[cpu].cache_level = wanted_level ?: -1;
		places[cpu].cache = -1;
	}
	for (u32 count = cursor_u32(&in); count && readable && !in.failed; count--) {
		int level = (int)cursor_u32(&in);

		cursor_take(&in, 3 * sizeof(u32));
		perfdata_take_string(&in);
		perfdata_take_string(&in);
		struct cpuset members = take_cpus(&in, cpus, &first);

		cpuset_for_each(cpu, &members) {
			if (wanted_level ? level == wanted_level : level > places[cpu].cache_level) {
				places[cpu].cache_level = level;
				places[cpu].cache = first;
			}
		}
	}
	return readable && !in.failed;
}

struct error *perfdata_places(const struct perfdata_header *header, const struct cpuset *cpus,
			      enum place_kind kind, int cache_level, struct cpu_place *places)
{
	bool known = kind == PLACE_MACHINE || kind == PLACE_CPU;

	cpuset_for_each(cpu, cpus)
		places[cpu] = (struct cpu_place){ .kind = kind, .cpu = kind == PLACE_CPU ? cpu : 0 };
	if (kind == PLACE_NODE)
		known = read_nodes(header, cpus, places);
	else if (!known && kind != PLACE_CLUSTER)
		known = read_cores(header, cpus, places) &&
			(kind != PLACE_CACHE || read_caches(header, cpus, cache_level, places));
	return known ? NULL
		     : error_remedy(error_new(ENODATA, "the recording does not tell that of its CPUs"),
				    "Choose another view, such as -A.");
}
