#include "store/perfdata_features.h"

#include <sys/sysinfo.h>
#include <sys/utsname.h>

#include "base/clock.h"
#include "base/file.h"
#include "event/pmu.h"
#include "records/encode.h"
#include "target/topology.h"

void perfdata_put_string(struct strbuf *out, const char *text)
{
	size_t length = strlen(text), size = roundup(length + 1, PERFDATA_STRING_ALIGNMENT);

	encode_u32(out, size);
	strbuf_add(out, text);
	strbuf_repeat(out, 0, (long)(size - length));
}

void perfdata_put_attr(struct strbuf *out, const struct perfdata_event *event)
{
	struct perf_event_attr attr = event->attr;

	attr.size = sizeof(attr);
	strbuf_add_bytes(out, &attr, sizeof(attr));
}

void perfdata_put_build_id(struct strbuf *out, const struct perfdata_build_id *entry)
{
	size_t start = encode_start(out, PERFDATA_BUILD_ID, entry->cpumode | PERFDATA_MISC_BUILD_ID_SIZE);
	struct perfdata_build_id_record record = { .pid = -1, .size = entry->id.size };

	memcpy(record.id, entry->id.bytes, sizeof(record.id));
	strbuf_add_bytes(out, (const char *)&record + sizeof(record.header),
			 sizeof(record) - sizeof(record.header));
	encode_text(out, entry->path);
	encode_end(out, start);
}

void perfdata_put_events(struct strbuf *out, const struct perfdata_header *header)
{
	encode_u32(out, header->events.count);
	encode_u32(out, sizeof(struct perf_event_attr));
	vec_for_each(event, &header->events) {
		perfdata_put_attr(out, event);
		encode_u32(out, event->ids.count);
		perfdata_put_string(out, event->name);
		strbuf_add_bytes(out, event->ids.items, event->ids.count * sizeof(u64));
	}
}

static void put_list(struct strbuf *out, u32 count, const struct strbuf *items)
{
	encode_u32(out, count);
	strbuf_add_bytes(out, items->text, items->length);
}

bool perfdata_put_groups(struct strbuf *out, const struct perfdata_header *header)
{
	const struct perfdata_event *events = header->events.items;
	AUTO_STRBUF struct strbuf groups = { 0 };
	u32 count = 0;

	for (size_t leader = 0, end = 1; leader < header->events.count; leader = end++) {
		const char *name = events[leader].group_name;

		while (end < header->events.count && events[end].leader == leader)
			end++;
		if (end - leader == 1)
			continue;
		perfdata_put_string(&groups, name && *name ? name : PERFDATA_UNNAMED_GROUP);
		encode_u32(&groups, leader);
		encode_u32(&groups, end - leader);
		count++;
	}
	if (count)
		put_list(out, count, &groups);
	return count;
}

static void put_strings(struct strbuf *out, char *const *strings, size_t count)
{
	encode_u32(out, count);
	for (size_t i = 0; i < count; i++)
		perfdata_put_string(out, strings[i]);
}

/* The distinct contents of one topology file over all CPUs. */
static void put_cpu_lists(struct strbuf *out, int cpus, const char *file)
{
	AUTO_STRVEC strvec lists = { 0 };

	for (int cpu = 0; cpu < cpus; cpu++) {
		AUTO_FREE char *list =
			file_read("%s/devices/system/cpu/cpu%d/topology/%s", sysfs_root(), cpu, file);

		if (list && !strvec_has(&lists, list))
			vec_push(&lists, MOVE(list));
	}
	put_strings(out, lists.items, lists.count);
}

static void put_topology(struct strbuf *out, int cpus)
{
	AUTO_STRBUF struct strbuf dies = { 0 };

	put_cpu_lists(out, cpus, "core_siblings_list");
	put_cpu_lists(out, cpus, "thread_siblings_list");
	for (int cpu = 0; cpu < cpus; cpu++) {
		struct cpu_place place = place_of_cpu(cpu, PLACE_CORE, 0);

		encode_u32(out, place.core);
		encode_u32(out, place.socket);
		encode_u32(&dies, place.die);
	}
	put_cpu_lists(out, cpus, "die_cpus_list");
	strbuf_add_bytes(out, dies.text, dies.length);
}

static void put_pmus(struct strbuf *out)
{
	AUTO_VALUE(pmu_set_free) struct pmu_set set = { 0 };
	const pmu_refs *pmus = pmu_set_all(&set);

	encode_u32(out, pmus->count);
	vec_for_each(pmu, pmus) {
		pmu_load(*pmu);
		encode_u32(out, (*pmu)->type);
		perfdata_put_string(out, (*pmu)->name);
	}
}

static void add_cpus(struct strbuf *features)
{
	AUTO_FREE char *model = file_proc_value("/proc/cpuinfo", "model name");
	struct cpuset present = { 0 };

	error_free(cpuset_of_machine("present", &present));
	encode_u32(&features[FEATURE_NRCPUS], cpuset_end(&present));
	encode_u32(&features[FEATURE_NRCPUS], get_nprocs());
	put_topology(&features[FEATURE_CPU_TOPOLOGY], cpuset_end(&present));
	if (model)
		perfdata_put_string(&features[FEATURE_CPUDESC], model);
}

void perfdata_add_machine(struct perfdata_header *header, char **argv)
{
	struct strbuf *features = header->features;
	struct utsname system;
	struct sysinfo memory;
	size_t words = 0;

	uname(&system);
	sysinfo(&memory);
	while (argv[words])
		words++;
	perfdata_put_string(&features[FEATURE_HOSTNAME], system.nodename);
	perfdata_put_string(&features[FEATURE_OSRELEASE], system.release);
	perfdata_put_string(&features[FEATURE_VERSION], "tally " TALLY_VERSION);
	perfdata_put_string(&features[FEATURE_ARCH], system.machine);
	encode_u64(&features[FEATURE_TOTAL_MEM], (u64)memory.totalram * memory.mem_unit / 1024);
	put_strings(&features[FEATURE_CMDLINE], argv, words);
	put_pmus(&features[FEATURE_PMU_MAPPINGS]);
	add_cpus(features);
}

void perfdata_add_clock(struct perfdata_header *header, clockid_t clock)
{
	enum {
		VERSION = 1
	};
	struct strbuf *data = &header->features[FEATURE_CLOCK_DATA];
	struct timespec resolution = { 0 };

	clock_getres(clock, &resolution);
	encode_u64(&header->features[FEATURE_CLOCKID], resolution.tv_nsec);
	encode_u32(data, VERSION);
	encode_u32(data, clock);
	encode_u64(data, clock_read(CLOCK_REALTIME));
	encode_u64(data, clock_read(clock));
}
