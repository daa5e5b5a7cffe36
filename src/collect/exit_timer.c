#include "collect/exit_timer.h"

#include <bpf/bpf.h>
#include <sys/ioctl.h>

#include "collect/engine.h"
#include "collect/event_open.h"
#include "collect/exit_reasons.h"

#include "bpf/pid_view.h"
#include <exits.skel.h>

struct exit_timer {
	struct exits_bpf *skeleton;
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

static struct error *load(struct exit_timer *timer, const struct target *target)
{
	bool launched = target->kind == TARGET_COMMAND;
	size_t count = launched ? 1 : target->pids.count;
	LIBBPF_OPTS(bpf_test_run_opts, run);

	engine_prepare_libbpf();
	struct exits_bpf *skeleton = timer->skeleton = exits_bpf__open();

	if (!skeleton)
		return engine_bpf_error(errno, "open the programs for KVM");
	skeleton->rodata->all_processes = target->kind == TARGET_CPUS;
	bpf_map__set_max_entries(skeleton->maps.chosen_processes, MAX(count, 1));
#ifndef __x86_64__
	bpf_program__set_autoload(skeleton->progs.tally_kvm_pio, false);
#endif
	if (exits_bpf__load(skeleton) ||
	    bpf_prog_test_run_opts(bpf_program__fd(skeleton->progs.tally_find_pids), &run))
		return engine_bpf_error(errno, "load the programs for KVM");
	TRY(choose_processes(skeleton, launched ? &target->launch->pid : target->pids.items, count));
	if (exits_bpf__attach(skeleton) || ioctl(timer->exit_event_fd, PERF_EVENT_IOC_SET_BPF,
						 bpf_program__fd(skeleton->progs.tally_kvm_exit)))
		return engine_bpf_error(errno, "attach the programs for KVM");
	return NULL;
}

struct error *exit_timer_open(const struct target *target, struct exit_timer **out)
{
	AUTO(exit_timer_close) struct exit_timer *timer = NEW(struct exit_timer);

	timer->exit_event_fd = -1;
	TRY(open_exit_event(&timer->exit_event_fd));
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
	int tables[] = { bpf_map__fd(skeleton->maps.first_table), bpf_map__fd(skeleton->maps.second_table) };
	int filled = tables[timer->second_is_current];
	AUTO_FREE struct exit_key *keys = NEW_ARRAY(struct exit_key, EXIT_TABLE_ROWS);
	AUTO_FREE struct exit_sums *sums = NEW_ARRAY(struct exit_sums, EXIT_TABLE_ROWS);
	u32 count = EXIT_TABLE_ROWS, next;

	timer->second_is_current = !timer->second_is_current;
	if (bpf_map_update_elem(bpf_map__fd(skeleton->maps.current_table), &(u32){ 0 },
				&tables[timer->second_is_current], BPF_ANY) ||
	    (bpf_map_lookup_and_delete_batch(filled, NULL, &next, keys, sums, &count, NULL) &&
	     errno != ENOENT))
		return error_system(errno, "cannot read the exits");
	for (u32 i = 0; i < count; i++)
		add_row(exits, &keys[i], &sums[i]);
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
	exits_bpf__destroy(timer->skeleton);
	free(timer);
}
