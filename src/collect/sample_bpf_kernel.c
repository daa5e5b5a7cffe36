#include "collect/sample_bpf_kernel.h"

#include <sched.h>
#include <sys/mman.h>

#include "collect/engine.h"
#include "collect/kernel_load.h"
#include "collect/kernel_types.h"
#include "records/machine.h"

#include <sample.skel.h>

enum {
	ASSUMED_RATE = 4000,  /* a second on each CPU, for an event with a period and for waits */
	NEW_HIT_RATE = 16000, /* a second on each CPU, of hits with --key that have no row yet */
	RING_BYTES_PER_SAMPLE = 400,
	RING_BYTES_PER_LEAF = 128, /* of a sample with no more than its address */
	ROWS_FOR_BRANCHES = 16,	   /* of each sample, that may be new */
};

/* Counts of items. All are powers of two. */
struct sizes {
	u32 rows, ring, directory, mappings, entries;
};

static u32 clamped(u64 wanted, u32 least, u32 most)
{
	return MIN(MAX(round_up_to_power_of_two(wanted), least), most);
}

static bool takes_hits(const struct sampler_request *request)
{
	return request->options.keys.count || request->stream;
}

/* The most samples that a second can bring. */
static u64 top_rate(const struct sampler_request *request)
{
	u64 rate = (request->off_cpu ? ASSUMED_RATE : 0) + (takes_hits(request) ? NEW_HIT_RATE : 0);

	vec_for_each(event, &request->events->events) {
		const struct perf_event_attr *attr = &event->parts.items[0].attr;

		rate += (attr->freq	       ? attr->sample_freq
			 : attr->sample_period ? 0
					       : request->options.frequency)
				?: ASSUMED_RATE;
	}
	return rate * MAX(MIN(sysconf(_SC_NPROCESSORS_ONLN), cpuset_count(&request->target->cpus)), 1);
}

static u64 ring_bytes_per_sample(const struct sampler_request *request)
{
	if (request->options.branches)
		return 2ULL * RING_BYTES_PER_SAMPLE;
	return request->options.call_graph || takes_hits(request) ? RING_BYTES_PER_SAMPLE
								  : RING_BYTES_PER_LEAF;
}

/* Memory follows the rate, so a slow profiler is small on any machine. */
static struct sizes sizes_for(const struct sampler_request *request, u64 rate)
{
	bool stacks = request->options.call_graph != CALL_GRAPH_NONE;
	bool rules = request->options.call_graph == CALL_GRAPH_DWARF;
	u64 asked_ring = request->options.ring_bytes * sysconf(_SC_NPROCESSORS_ONLN); /* all CPUs share it */

	return (struct sizes){
		.rows = request->options.branches ? clamped(rate * ROWS_FOR_BRANCHES, 1 << 14, 1 << 18)
						  : clamped(rate / 2, 1 << 10, 1 << 16),
		.ring = asked_ring ? clamped(asked_ring, 1 << 20, 1 << 30)
				   : clamped(rate * ring_bytes_per_sample(request), 1 << 20, 16 << 20),
		.directory = stacks ? clamped(rate, 1 << 14, 1 << 16) : 1,
		.mappings = stacks ? clamped(rate, 1 << 15, 1 << 17) : 1,
		.entries = rules ? clamped(rate * 256, 1 << 20, 1 << 22) : ENTRY_BLOCK,
	};
}

/* The ring counts twice, since user space may hold as much again of what it has taken from it. */
static u64 bytes_of(struct sizes sizes)
{
	return 2ULL * sizes.rows * sizeof(struct sample_row) + 2ULL * sizes.ring +
	       sizes.directory * sizeof(struct directory_slot) +
	       sizes.mappings * sizeof(struct cached_mapping) + sizes.entries * sizeof(struct rule_entry);
}

/* Under a memory limit the tables shrink, at the cost of more misses. */
static struct error *choose_sizes(const struct sampler_request *request, struct sizes *sizes)
{
	u64 room = engine_room_for_maps(), rate = top_rate(request);

	while (rate && bytes_of(sizes_for(request, rate)) > room)
		rate /= 2;
	*sizes = engine_wants_smallest_tables() ? (struct sizes){ 8, 4 << 20, 128, 256, 1 << RANGE_BITS }
						: sizes_for(request, rate);
	return engine_check_room(bytes_of(*sizes), room);
}

static struct sample_settings choose_settings(const struct sampler_host *host, struct sizes sizes)
{
	const struct sampler_request *request = host->request;
	const struct target *target = request->target;
	struct sample_settings settings = {
		.row_mask = sizes.rows - 1,
		.directory_mask = sizes.directory - 1,
		.ring_size = sizes.ring,
		.event_count = request->events->events.count + request->off_cpu,
		.page_shift = __builtin_ctzl(sysconf(_SC_PAGESIZE)),
		.stacks = request->options.call_graph != CALL_GRAPH_NONE,
		.rules = request->options.call_graph == CALL_GRAPH_DWARF,
		.branches = request->options.branches,
		.all_branches = request->options.branches & PERF_SAMPLE_BRANCH_ANY,
		.by_cpu = request->options.sample_cpu,
		.by_cgroup = host->has_cgroups,
		.cgroups_v1 = host->cgroups_v1,
		.in_pid_namespace = !host->machine->sees_all_tasks,
		.waits = request->off_cpu,
		.hits = takes_hits(request),
		.streams = request->stream,
		.all_tasks = target->kind == TARGET_CPUS,
		.by_chosen_cpu = target->has_cpu_list,
		.inherit = target->inherit,
		.starts_on_exec = request->starts_on_exec,
	};

	/* So that no process can make its stacks collide with another's. */
	arc4random_buf(&settings.seed, sizeof(settings.seed));
	return settings;
}

static bool has_sampled_event(const struct event_list *list)
{
	vec_for_each(event, &list->events)
		if (!event_is_tracepoint(event))
			return true;
	return false;
}

static void shape_skeleton(struct sample_bpf *skeleton, const struct sampler_request *request,
			   struct sizes sizes)
{
	const volatile struct sample_settings *settings = &skeleton->rodata->settings;
	const struct target *target = request->target;
	u32 cpus = libbpf_num_possible_cpus();
	u32 chosen = 1 + target->pids.count + target->tids.count + cpus +
		     (settings->by_cgroup ? CHOSEN_CGROUP_LIMIT : 0);
	bool samples = !settings->streams && has_sampled_event(request->events);
	bool follows_tasks = settings->waits || (settings->hits && !settings->all_tasks);

	bpf_map__set_max_entries(skeleton->maps.cpus, cpus);
	bpf_map__set_max_entries(skeleton->maps.books, cpus * settings->event_count);
	bpf_map__set_max_entries(skeleton->maps.rows, 2 * sizes.rows);
	bpf_map__set_max_entries(skeleton->maps.directory, sizes.directory);
	bpf_map__set_max_entries(skeleton->maps.mappings, sizes.mappings);
	bpf_map__set_max_entries(skeleton->maps.entries, sizes.entries / ENTRY_BLOCK);
	bpf_map__set_max_entries(skeleton->maps.ring, sizes.ring);
	bpf_map__set_max_entries(skeleton->maps.walks, settings->waits ? CONTEXT_COUNT : 1);
	bpf_map__set_max_entries(skeleton->maps.hit_plans, settings->event_count);
	bpf_map__set_max_entries(skeleton->maps.chosen, chosen);

	bpf_program__set_autoload(skeleton->progs.tally_sample, samples && settings->stacks);
	bpf_program__set_autoload(skeleton->progs.tally_leaf, samples && !settings->stacks);
	bpf_program__set_autoload(skeleton->progs.tally_symbol, !settings->streams);
	bpf_program__set_autoload(skeleton->progs.tally_hit, settings->hits);
	bpf_program__set_autoload(skeleton->progs.tally_prepare,
				  settings->waits || settings->in_pid_namespace);
	bpf_program__set_autoload(skeleton->progs.tally_switch, settings->waits);
	bpf_program__set_autoload(skeleton->progs.tally_wakeup, settings->waits);
	bpf_program__set_autoload(skeleton->progs.tally_fork, follows_tasks);
	bpf_program__set_autoload(skeleton->progs.tally_tasks, follows_tasks);
	bpf_map__set_autocreate(skeleton->maps.waits, settings->waits || settings->hits);
	bpf_map__set_autocreate(skeleton->maps.hits, settings->hits);
	bpf_map__set_autocreate(skeleton->maps.branch_works, settings->branches);
	bpf_map__set_autocreate(skeleton->maps.announced, settings->waits || !settings->stacks);
	bpf_map__set_autocreate(skeleton->maps.rule_tables, settings->stacks);
	bpf_map__set_autocreate(skeleton->maps.iterator_walk, follows_tasks);
}

/* NULL with errno set. */
static void *map_array(const struct bpf_map *map, size_t *count)
{
	*count = bpf_map__max_entries(map);
	return engine_map_array(bpf_map__fd(map), *count * bpf_map__value_size(map));
}

#define MAP_ARRAY(kernel, name) \
	((kernel)->name.items = map_array((kernel)->skeleton->maps.name, &(kernel)->name.count))
#define UNMAP_ARRAY(array) ((array).items ? munmap((array).items, (array).count * sizeof(*(array).items)) : 0)

static int pass_message(void *context, void *bytes, size_t size)
{
	struct sample_kernel *kernel = context;

	kernel->take(kernel->context, bytes, size);
	kernel->left_to_read -= (s64)size;
	/* libbpf would go on for as long as messages come. */
	return kernel->left_to_read < 0 ? -EAGAIN : 0;
}

void sample_kernel_read_ring(struct sample_kernel *kernel)
{
	kernel->left_to_read = kernel->settings.ring_size;
	ring_buffer__consume(kernel->ring);
}

struct error *sample_kernel_load(struct sample_kernel *kernel, const struct sampler_host *host,
				 size_t hit_tests)
{
	struct sizes sizes;

	TRY(choose_sizes(host->request, &sizes));
	AUTO_VALUE(kernel_types_close) struct kernel_types types;

	kernel_types_open(&types);
	kernel->settings = choose_settings(host, sizes);
	kernel->skeleton = sample_bpf__open_opts(&types.options);
	if (!kernel->skeleton)
		return engine_bpf_error(errno, "open the sampling programs");
	TRY(kernel_types_link(&types, kernel->skeleton->obj));
	kernel->skeleton->rodata->settings = kernel->settings;
	shape_skeleton(kernel->skeleton, host->request, sizes);
	bpf_map__set_max_entries(kernel->skeleton->maps.hit_tests, MAX(hit_tests, 1));
	int result = kernel_load(kernel->skeleton->skeleton, kernel->skeleton->maps.rodata, false);

	if (result)
		return engine_bpf_error(result, "load the sampling programs");
	if (!MAP_ARRAY(kernel, cpus) || !MAP_ARRAY(kernel, books) || !MAP_ARRAY(kernel, rows) ||
	    !MAP_ARRAY(kernel, directory) || !MAP_ARRAY(kernel, mappings) || !MAP_ARRAY(kernel, entries) ||
	    !MAP_ARRAY(kernel, hit_plans) || !MAP_ARRAY(kernel, hit_tests) ||
	    (kernel->settings.stacks && !MAP_ARRAY(kernel, rule_tables)))
		return engine_bpf_error(errno, "map the sampling tables");
	kernel->ring_fd = bpf_map__fd(kernel->skeleton->maps.ring);
	kernel->ring = ring_buffer__new(kernel->ring_fd, pass_message, kernel, NULL);
	if (!kernel->ring)
		return engine_bpf_error(errno, "map the ring of stacks");

	struct bpf_program *prepare = kernel->skeleton->progs.tally_prepare;

	if (bpf_program__autoload(prepare) && !engine_run_program(prepare, NULL, 0))
		return engine_bpf_error(errno, "prepare the sampling programs");
	return NULL;
}

void sample_kernel_close(struct sample_kernel *kernel)
{
	ring_buffer__free(kernel->ring);
	UNMAP_ARRAY(kernel->cpus);
	UNMAP_ARRAY(kernel->books);
	UNMAP_ARRAY(kernel->rows);
	UNMAP_ARRAY(kernel->directory);
	UNMAP_ARRAY(kernel->mappings);
	UNMAP_ARRAY(kernel->entries);
	UNMAP_ARRAY(kernel->rule_tables);
	UNMAP_ARRAY(kernel->hit_plans);
	UNMAP_ARRAY(kernel->hit_tests);
	vec_free(&kernel->cgroups);
	sample_bpf__destroy(kernel->skeleton);
}

struct bpf_program *sample_kernel_program(const struct sample_kernel *kernel)
{
	return kernel->settings.stacks ? kernel->skeleton->progs.tally_sample
				       : kernel->skeleton->progs.tally_leaf;
}

/* Swapping a map in a map would prove the same, but blocks for an RCU grace period. */
void sample_kernel_settle(const struct sample_kernel *kernel)
{
	__atomic_thread_fence(__ATOMIC_SEQ_CST);
	for (size_t cpu = 0; cpu < kernel->cpus.count; cpu++)
		for (int context = 0; context < CONTEXT_COUNT; context++)
			while (__atomic_load_n(&kernel->cpus.items[cpu].busy[context], __ATOMIC_ACQUIRE))
				sched_yield();
}
