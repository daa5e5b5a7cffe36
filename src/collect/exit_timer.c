#include "collect/exit_timer.h"

#include <bpf/bpf.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "collect/engine.h"
#include "collect/event_open.h"
#include "collect/exit_reasons.h"
#include "collect/kernel_types.h"

#include "bpf/pid_view.h"
#include <exits.skel.h>

enum {
	LEAST_ROWS = 1 << 15,
	ROWS_PER_CPU = 256, /* room for four vCPUs, each with 32 reasons, ports and addresses a second */
};

struct exit_table {
	int fd;
	struct exit_table_row *rows; /* mapped */
};

struct exit_timer {
	struct exits_bpf *skeleton;
	struct exit_table tables[2];
	size_t rows;
	int exit_event_fd;
	bool second_is_current;
	u64 lost[EXIT_KINDS]; /* as of the last drain */
};

/* The program then runs on every CPU, whichever the event is on. */
static struct error *open_exit_event(int *fd)
{
	AUTO_VALUE(event_list_free) struct event_list events = { 0 };
	struct error *err = event_list_parse(&events, "kvm:kvm_exit");

	if (err && err->code != EACCES && err->code != EPERM) {
		error_free(err);
		return error_remedy(error_new(ENOENT, "this kernel has no KVM tracepoints"),
				    "Load KVM: modprobe kvm_intel, or kvm_amd.");
	}
	TRY(err);
	struct perf_event_attr attr = events.events.items[0].parts.items[0].attr;

	attr.disabled = true;
	return event_open(events.events.items, &attr,
			  (struct event_site){ .pid = 0, .cpu = -1, .group_fd = -1 }, fd);
}

static struct error *choose_processes(const struct exits_bpf *skeleton, const pid_t *pids, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (bpf_map_update_elem(bpf_map__fd(skeleton->maps.chosen_processes), &pids[i], &(u8){ 1 },
					BPF_ANY))
			return engine_bpf_error(errno, "choose the processes");
	return NULL;
}

static struct error *make_table(struct exit_table *table, size_t rows)
{
	LIBBPF_OPTS(bpf_map_create_opts, opts, .map_flags = BPF_F_MMAPABLE);

	table->fd = bpf_map_create(BPF_MAP_TYPE_ARRAY, "tally_exits", sizeof(u32), sizeof(*table->rows), rows,
				   &opts);
	if (table->fd < 0 || !(table->rows = engine_map_array(table->fd, rows * sizeof(*table->rows))))
		return engine_bpf_error(errno, "make a table of exits");
	return NULL;
}

static void close_table(struct exit_table *table, size_t rows)
{
	if (table->rows)
		munmap(table->rows, rows * sizeof(*table->rows));
	close_fd(&table->fd);
}

static struct error *use_table(struct exit_timer *timer, bool second)
{
	timer->second_is_current = second;
	if (bpf_map_update_elem(bpf_map__fd(timer->skeleton->maps.current_table), &(u32){ 0 },
				&timer->tables[second].fd, BPF_ANY))
		return error_system(errno, "cannot change the table of exits");
	return NULL;
}

static struct error *load(struct exit_timer *timer, const struct target *target)
{
	bool launched = target->kind == TARGET_COMMAND;
	size_t count = launched ? 1 : target->pids.count;

	engine_prepare_libbpf();
	struct exits_bpf *skeleton = timer->skeleton = exits_bpf__open();

	if (!skeleton)
		return engine_bpf_error(errno, "open the programs for KVM");
	skeleton->rodata->all_processes = target->kind == TARGET_CPUS;
	bpf_map__set_max_entries(skeleton->maps.chosen_processes, MAX(count, 1));
	skeleton->rodata->row_mask = timer->rows - 1;
	bpf_map__set_inner_map_fd(skeleton->maps.current_table, timer->tables[0].fd);
	bpf_program__set_autoload(skeleton->progs.tally_kvm_fork, target->kind != TARGET_CPUS);
	/* Only for its hook. The types are left to libbpf, since KVM's are in a module. */
	if (target->kind != TARGET_CPUS)
		TRY(kernel_types_link(&(struct kernel_types){ .fd = -1 }, skeleton->obj));
#ifndef __x86_64__
	bpf_program__set_autoload(skeleton->progs.tally_kvm_pio, false);
#endif
	if (exits_bpf__load(skeleton) || !engine_run_program(skeleton->progs.tally_find_pids, NULL, 0))
		return engine_bpf_error(errno, "load the programs for KVM");
	TRY(use_table(timer, false));
	TRY(choose_processes(skeleton, launched ? &target->launch->pid : target->pids.items, count));
	if (exits_bpf__attach(skeleton) || ioctl(timer->exit_event_fd, PERF_EVENT_IOC_SET_BPF,
						 bpf_program__fd(skeleton->progs.tally_kvm_exit)))
		return engine_bpf_error(errno, "attach the programs for KVM");
	return NULL;
}

struct error *exit_timer_open(const struct target *target, struct exit_timer **out)
{
	AUTO(exit_timer_close) struct exit_timer *timer = NEW(struct exit_timer);

	timer->exit_event_fd = timer->tables[0].fd = timer->tables[1].fd = -1;
	timer->rows = round_up_to_power_of_two(MAX(LEAST_ROWS, ROWS_PER_CPU * libbpf_num_possible_cpus()));
	TRY(open_exit_event(&timer->exit_event_fd));
	for (size_t i = 0; i < ARRAY_SIZE(timer->tables); i++)
		TRY(make_table(&timer->tables[i], timer->rows));
	TRY(load(timer, target));
	*out = MOVE(timer);
	return NULL;
}

static void add_row(struct exits *exits, const struct exit_key *key, const struct exit_sums *sums)
{
	AUTO_STRBUF struct strbuf reason = { 0 };
	double squares = (double)sums->short_squares + (double)sums->long_squares * (1 << 20);

	exit_reason_name(key, &reason);
	exits_add(exits, &(struct exit_row){ key->kind,
					     key->pid,
					     key->vcpu,
					     strbuf_text(&reason),
					     { sums->count, sums->timed, sums->ns, sums->least_ns,
					       sums->most_ns, squares } });
}

struct error *exit_timer_drain(struct exit_timer *timer, struct exits *exits)
{
	const struct exits_bpf *skeleton = timer->skeleton;
	struct exit_table_row *filled = timer->tables[timer->second_is_current].rows;

	TRY(use_table(timer, !timer->second_is_current));
	for (struct exit_table_row *row = filled; row < filled + timer->rows; row++) {
		if (!row->hash)
			continue;
		add_row(exits, &row->key, &row->sums);
		*row = (struct exit_table_row){ 0 };
	}
	for (int kind = 0; kind < EXIT_KINDS; kind++) {
		u64 lost = skeleton->bss->lost[kind];

		exits->lost[kind] += lost - MOVE_LEAVING(timer->lost[kind], lost);
	}
	return NULL;
}

void exit_timer_close(struct exit_timer *timer)
{
	if (!timer)
		return;
	close_fd(&timer->exit_event_fd);
	for (size_t i = 0; i < ARRAY_SIZE(timer->tables); i++)
		close_table(&timer->tables[i], timer->rows);
	exits_bpf__destroy(timer->skeleton);
	free(timer);
}
