#include "target/topology.h"

#include "base/file.h"
#include "base/text.h"

/* A machine without dies or clusters has no such file, or -1 in it. */
static int topology_id(int cpu, const char *name)
{
	s64 id = file_read_number(0, "%s/devices/system/cpu/cpu%d/topology/%s", sysfs_root(), cpu, name);

	return id == -1 ? 0 : (int)id;
}

/* The CPU's folder holds a link named after its node, unless the kernel knows no nodes. */
static int node_of(int cpu)
{
	AUTO_STRVEC strvec names = { 0 };
	u64 node;

	file_list(&names, "%s/devices/system/cpu/cpu%d", sysfs_root(), cpu);
	vec_for_each(name, &names) {
		const char *number = text_after(*name, "node");

		if (number && text_to_u64(number, &node))
			return (int)node;
	}
	return 0;
}

static int cache_number(int cpu, int index, const char *name, int fallback)
{
	return (int)file_read_number(fallback, "%s/devices/system/cpu/cpu%d/cache/index%d/%s", sysfs_root(),
				     cpu, index, name);
}

/* As in perf, a cache's id is the first CPU that shares it, and -1 stands for a cache that is not there. */
static void find_cache(int cpu, int wanted_level, struct cpu_place *place)
{
	int found = -1, level;

	place->cache_level = wanted_level ?: -1;
	for (int index = 0; (level = cache_number(cpu, index, "level", 0)); index++) {
		if (wanted_level ? level == wanted_level : level > place->cache_level) {
			found = index;
			place->cache_level = level;
		}
	}
	place->cache = found < 0 ? -1 : cache_number(cpu, found, "shared_cpu_list", cpu);
}

struct cpu_place place_of_cpu(int cpu, enum place_kind kind, int cache_level)
{
	struct cpu_place place = { .kind = kind };

	switch (kind) {
	case PLACE_MACHINE:
		return place;
	case PLACE_CPU:
		place.cpu = cpu;
		return place;
	case PLACE_NODE:
		place.node = node_of(cpu);
		return place;
	case PLACE_CACHE:
		find_cache(cpu, cache_level, &place);
		break;
	case PLACE_CORE:
		/* Some machines number their cores anew in each cluster. */
		place.core = topology_id(cpu, "core_id");
		place.cluster = topology_id(cpu, "cluster_id");
		break;
	case PLACE_CLUSTER:
		place.cluster = topology_id(cpu, "cluster_id");
		break;
	case PLACE_DIE:
	case PLACE_SOCKET:
		break;
	}
	place.socket = topology_id(cpu, "physical_package_id");
	if (kind != PLACE_SOCKET)
		place.die = topology_id(cpu, "die_id");
	return place;
}

int place_compare(const struct cpu_place *a, const struct cpu_place *b)
{
	const int left[] = {
		a->node, a->socket, a->die, a->cluster, a->cache_level, a->cache, a->core, a->cpu
	};
	const int right[] = { b->node,	      b->socket, b->die,  b->cluster,
			      b->cache_level, b->cache,	 b->core, b->cpu };

	if (a->is_whole != b->is_whole)
		return COMPARE(a->is_whole, b->is_whole);
	for (size_t i = 0; i < ARRAY_SIZE(left); i++)
		if (left[i] != right[i])
			return COMPARE(left[i], right[i]);
	return 0;
}

void place_format(const struct cpu_place *place, struct strbuf *out)
{
	if (place->is_whole) {
		strbuf_add(out, "all");
		return;
	}
	switch (place->kind) {
	case PLACE_MACHINE:
		break;
	case PLACE_CPU:
		strbuf_format(out, "CPU%d", place->cpu);
		break;
	case PLACE_CORE:
		strbuf_format(out, "S%d-D%d-C%d", place->socket, place->die, place->core);
		break;
	case PLACE_CACHE:
		strbuf_format(out, "S%d-D%d-L%d-ID%d", place->socket, place->die, place->cache_level,
			      place->cache);
		break;
	case PLACE_CLUSTER:
		strbuf_format(out, "S%d-D%d-CLS%d", place->socket, place->die, place->cluster);
		break;
	case PLACE_DIE:
		strbuf_format(out, "S%d-D%d", place->socket, place->die);
		break;
	case PLACE_SOCKET:
		strbuf_format(out, "S%d", place->socket);
		break;
	case PLACE_NODE:
		strbuf_format(out, "N%d", place->node);
		break;
	}
}
