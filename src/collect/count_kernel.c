#include "collect/count_kernel.h"

#include <bpf/bpf.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "base/log.h"
#include "collect/engine.h"
#include "collect/kernel_load.h"
#include "collect/kernel_types.h"

#include "bpf/pid_view.h"
#include <count.skel.h>

/* While notices keep coming they are read this often, rather than with a wake-up each. */
#define POLL_PERIOD (25 * NS_PER_MS)
/* And this often the tables are drained, so that the sink can let go of owners that have gone. */
#define BUSY_DRAIN_PERIOD NS_PER_SECOND

struct mapped_array {
	char *bytes;
	size_t entry_bytes, size;
};

struct count_kernel {
	const struct count_layout *layout;
	struct loop *loop;
	struct count_sink sink;
	struct count_bpf *skeleton;
	struct ring_buffer *notices;
	struct mapped_array cpus, table_rows, watched;
	struct cpuset started;
	u32 table; /* the one being filled */
	u64 drained_at, notices_lost;
	bool drain_asked, heard;
};

static void *entry_at(const struct mapped_array *array, size_t index)
{
	return array->bytes + index * array->entry_bytes;
}

static struct error *map_array(const struct bpf_map *map, struct mapped_array *array)
{
	size_t size = (size_t)bpf_map__value_size(map) * bpf_map__max_entries(map);
	void *bytes = engine_map_array(bpf_map__fd(map), size);

	if (!bytes)
		return error_system(errno, "cannot map the BPF map %s", bpf_map__name(map));
	*array = (struct mapped_array){ bytes, bpf_map__value_size(map), size };
	return NULL;
}

static void unmap_array(const struct mapped_array *array)
{
	if (array->bytes)
		munmap(array->bytes, array->size);
}

static int take_notice(void *context, void *data, size_t size)
{
	struct count_kernel *kernel = context;
	const struct count_notice *notice = data;

	if (notice->kind == COUNT_NOTICE_WAKE)
		kernel->drain_asked = true;
	else
		kernel->sink.notice(kernel->sink.context, notice);
	kernel->heard = true;
	return 0;
}

static void read_notices(struct count_kernel *kernel)
{
	u64 lost = kernel->skeleton->bss->notices_lost;

	ring_buffer__consume(kernel->notices);
	u64 untold = __atomic_exchange_n(&kernel->skeleton->bss->first_untold, 0, __ATOMIC_SEQ_CST);

	if (untold && kernel->layout->config.sums_subtrees)
		log_note("more cgroups were made than fit while tally was not running: what the last of them "
			 "did until now is only in their ancestors' rows");
	if ((untold || lost != kernel->notices_lost) && kernel->sink.notice)
		kernel->sink.notice(kernel->sink.context,
				    &(struct count_notice){ .kind = COUNT_NOTICE_LOST, .owner = untold });
	kernel->notices_lost = lost;
}

static struct error *poll_notices(void *context)
{
	struct count_kernel *kernel = context;

	read_notices(kernel);
	if (kernel->drain_asked || clock_now() - kernel->drained_at >= BUSY_DRAIN_PERIOD)
		TRY(count_kernel_drain(kernel));
	if (!(kernel->sink.tend && kernel->sink.tend(kernel->sink.context)) && !kernel->heard) {
		loop_forget(kernel->loop, poll_notices, kernel);
		__atomic_store_n(&kernel->skeleton->bss->notices_polled, false, __ATOMIC_SEQ_CST);
	}
	kernel->heard = false;
	return NULL;
}

static void start_polling(struct count_kernel *kernel)
{
	if (kernel->skeleton->bss->notices_polled)
		return;
	kernel->skeleton->bss->notices_polled = true;
	loop_timer(kernel->loop, POLL_PERIOD, POLL_PERIOD, poll_notices, kernel);
}

static struct error *on_wake(void *context)
{
	struct count_kernel *kernel = context;

	start_polling(kernel);
	read_notices(kernel);
	return kernel->drain_asked ? count_kernel_drain(kernel) : NULL;
}

static void size_maps(struct count_bpf *skeleton, const struct count_layout *layout)
{
	struct count_map_size maps[COUNT_MAPS];

	count_layout_maps(layout, maps);
	for (size_t i = 0; i < COUNT_MAPS; i++) {
		struct bpf_map *map = bpf_object__find_map_by_name(skeleton->obj, maps[i].name);

		bpf_map__set_value_size(map, maps[i].entry_bytes);
		bpf_map__set_max_entries(map, maps[i].entries);
	}
}

static void choose_programs(struct count_bpf *skeleton)
{
	const struct count_config *config = &skeleton->rodata->config;
	bool by_cgroup = config->owner_kind == COUNT_BY_CGROUP;

	bpf_program__set_autoload(skeleton->progs.tally_switch, !config->task_type);
	bpf_program__set_autoattach(skeleton->progs.tally_settle, config->task_type);
	bpf_program__set_autoload(skeleton->progs.tally_mkdir, by_cgroup);
	bpf_program__set_autoload(skeleton->progs.tally_rmdir, by_cgroup);
	bpf_program__set_autoload(skeleton->progs.tally_move, by_cgroup);
	bpf_program__set_autoload(skeleton->progs.tally_fork, config->only_watched);
	bpf_program__set_autoload(skeleton->progs.tally_exec, config->starts_on_exec);
	bpf_program__set_autoload(skeleton->progs.tally_find_event,
				  config->software_events || config->in_pid_namespace);
}

/* Also tells the programs which PID namespace tally is in. */
static struct error *find_event(struct count_kernel *kernel, int fd, u64 *address)
{
	if (!engine_run_program(kernel->skeleton->progs.tally_find_event, &(u64){ fd }, 1))
		return engine_bpf_error(errno, "run the set-up program");
	*address = kernel->skeleton->bss->found_event;
	return NULL;
}

static struct error *load(struct count_kernel *kernel)
{
	AUTO_VALUE(kernel_types_close) struct kernel_types types;

	kernel_types_open(&types);
	struct count_bpf *skeleton = kernel->skeleton = count_bpf__open_opts(&types.options);

	if (!skeleton)
		return engine_bpf_error(errno, "open the counting programs");
	TRY(kernel_types_link(&types, skeleton->obj));
	skeleton->rodata->config = kernel->layout->config;
	skeleton->rodata->config.event_type = types.event_type;
	skeleton->rodata->config.task_type = types.task_type;
	size_maps(skeleton, kernel->layout);
	choose_programs(skeleton);
	int result = kernel_load(skeleton->skeleton, skeleton->maps.rodata, true);

	return result ? engine_bpf_error(result, "load the counting programs") : NULL;
}

static struct error *attach(struct count_bpf *skeleton)
{
	int settle = bpf_program__fd(skeleton->progs.tally_settle);
	struct bpf_link **arrive = &skeleton->links.tally_arrive;

	/* Older kernels lack this tracepoint, and have no need of it. */
	if (!*arrive && !(*arrive = bpf_program__attach(skeleton->progs.tally_arrive)) && errno == ENOENT)
		bpf_program__set_autoattach(skeleton->progs.tally_arrive, false);
	if (bpf_map_update_elem(bpf_map__fd(skeleton->maps.settler), &(u32){ 0 }, &settle, BPF_ANY) ||
	    count_bpf__attach(skeleton))
		return engine_bpf_error(errno, "attach the counting programs");
	return NULL;
}

static struct error *connect_maps(struct count_kernel *kernel)
{
	struct count_bpf *skeleton = kernel->skeleton;
	u64 unused;

	TRY(map_array(skeleton->maps.cpus, &kernel->cpus));
	TRY(map_array(skeleton->maps.table_rows, &kernel->table_rows));
	TRY(map_array(skeleton->maps.watched, &kernel->watched));
	if (kernel->layout->config.in_pid_namespace)
		TRY(find_event(kernel, 0, &unused));
	kernel->notices = ring_buffer__new(bpf_map__fd(skeleton->maps.notices), take_notice, kernel, NULL);
	if (!kernel->notices)
		return engine_bpf_error(errno, "map the counting programs' notices");
	loop_watch(kernel->loop, ring_buffer__epoll_fd(kernel->notices), on_wake, kernel);
	start_polling(kernel);
	log_verbose("the BPF maps take %zu KiB", count_layout_map_bytes(kernel->layout) >> 10);
	return NULL;
}

struct error *count_kernel_open(const struct count_layout *layout, struct loop *loop, struct count_sink sink,
				struct count_kernel **out)
{
	struct count_kernel *kernel = NEW(struct count_kernel);

	*kernel = (struct count_kernel){
		.layout = layout, .loop = loop, .sink = sink, .drained_at = clock_now()
	};
	struct error *err = load(kernel) ?: attach(kernel->skeleton) ?: connect_maps(kernel);

	if (err)
		count_kernel_close(kernel);
	else
		*out = kernel;
	return err;
}

void count_kernel_close(struct count_kernel *kernel)
{
	if (!kernel)
		return;
	loop_forget(kernel->loop, on_wake, kernel);
	loop_forget(kernel->loop, poll_notices, kernel);
	ring_buffer__free(kernel->notices);
	unmap_array(&kernel->cpus);
	unmap_array(&kernel->table_rows);
	unmap_array(&kernel->watched);
	count_bpf__destroy(kernel->skeleton);
	free(kernel);
}

struct error *count_kernel_bind(struct count_kernel *kernel, int cpu, size_t place,
				const struct event_set *events)
{
	const struct count_config *config = &kernel->layout->config;
	struct count_cpu *state = entry_at(&kernel->cpus, cpu);
	struct count_row *addresses =
		(void *)((char *)(state + 1) + (size_t)COUNT_ROW_EVENTS * config->row_bytes);

	state->place = place;
	memset(addresses, 0, config->row_bytes);
	vec_for_each(open, &events->events) {
		struct count_column column = kernel->layout->columns[open->event];
		u32 index = cpu * config->hardware_events +
			    (column.word - COUNT_FIXED_WORDS - config->software_events) / 3;

		if (open->fd >= 0 && column.kind == COLUMN_SOFTWARE)
			TRY(find_event(kernel, open->fd, &addresses->words[column.word]));
		if (open->fd >= 0 && column.kind == COLUMN_HARDWARE &&
		    bpf_map_update_elem(bpf_map__fd(kernel->skeleton->maps.hardware_events), &index,
					&open->fd, BPF_ANY))
			return engine_bpf_error(errno, "hand a counter to the counting programs");
	}
	return NULL;
}

static struct error *control(struct count_kernel *kernel, enum count_command command, int cpu, u32 next_table)
{
	u64 arguments[] = { command, cpu, next_table };
	bool on_cpu = command != COUNT_FLUSH_OFFLINE;
	LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = arguments, .ctx_size_in = sizeof(arguments),
		    .flags = on_cpu ? BPF_F_TEST_RUN_ON_CPU : 0, .cpu = on_cpu ? cpu : 0);

	while (!bpf_prog_test_run_opts(bpf_program__fd(kernel->skeleton->progs.tally_control), &run))
		if (!run.retval)
			return NULL;
	if (errno != ENXIO || !on_cpu)
		return error_system(errno, "cannot flush the counts of CPU %d", cpu);
	/* It may be back before it has its new events. */
	if (command == COUNT_STOP)
		((struct count_cpu *)entry_at(&kernel->cpus, cpu))->counting = false;
	return control(kernel, COUNT_FLUSH_OFFLINE, cpu, next_table);
}

struct error *count_kernel_start_cpu(struct count_kernel *kernel, int cpu)
{
	cpuset_add(&kernel->started, cpu);
	return control(kernel, COUNT_START, cpu, kernel->table);
}

struct error *count_kernel_stop_cpu(struct count_kernel *kernel, int cpu)
{
	if (!cpuset_has(&kernel->started, cpu))
		return NULL;
	cpuset_remove(&kernel->started, cpu);
	return control(kernel, COUNT_STOP, cpu, kernel->table);
}

void count_kernel_watch_thread(struct count_kernel *kernel, pid_t tid)
{
	__atomic_fetch_or((u64 *)entry_at(&kernel->watched, tid / 64), 1ULL << tid % 64, __ATOMIC_SEQ_CST);
}

void count_kernel_watch_from_exec(struct count_kernel *kernel, pid_t tid)
{
	kernel->skeleton->bss->held_tid = tid;
}

static void hand_on(struct count_kernel *kernel, struct count_row *row)
{
	kernel->sink.charge(kernel->sink.context, row->key & COUNT_OWNER_MASK, row->key >> COUNT_PLACE_SHIFT,
			    row->words);
	row->key = COUNT_OWNER_NONE;
	memset(row->words, 0, kernel->table_rows.entry_bytes - offsetof(struct count_row, words));
}

static void empty_table(struct count_kernel *kernel, u32 table)
{
	size_t first = (size_t)table * kernel->layout->config.table_rows;
	struct count_row *overflow = entry_at(&kernel->table_rows, first);
	u32 *claimed = &kernel->skeleton->bss->rows_claimed[table];

	for (u32 nth = 0; nth < *claimed; nth++) {
		const struct count_row *listing = entry_at(&kernel->table_rows, first + nth);

		hand_on(kernel, entry_at(&kernel->table_rows, first + listing->claimed));
	}
	*claimed = 0;
	if (overflow->words[COUNT_WORD_TIME])
		hand_on(kernel, overflow);
}

struct error *count_kernel_drain(struct count_kernel *kernel)
{
	u32 filled = kernel->table;

	read_notices(kernel);
	if (kernel->sink.begin_drain)
		kernel->sink.begin_drain(kernel->sink.context);
	kernel->drain_asked = false;
	kernel->table = !filled;
	cpuset_for_each(cpu, &kernel->started)
		TRY(control(kernel, COUNT_FLUSH, cpu, kernel->table));
	kernel->drained_at = clock_now();
	read_notices(kernel);
	empty_table(kernel, filled);
	if (kernel->heard)
		start_polling(kernel);
	return NULL;
}

u64 count_kernel_late_moves(const struct count_kernel *kernel)
{
	return kernel->skeleton->bss->cuts_lost;
}
