/* Finds the selected programs, and lets go of those that their owners unload. See prog_counter.h. */
#include <bpf/bpf.h>

#include "base/clock.h"
#include "collect/prog_counter.h"

/* The search for tail calls may take one part in this many of a CPU. */
#define TAIL_SCAN_SPACING 1000
#define RESERVED_AT_ONCE 8

void prog_watch_free(struct prog_watch *watch)
{
	prog_probe_free(watch->probe);
	close_fd(&watch->fd);
	prog_free(&watch->prog);
	vec_free(&watch->rows.rows);
	vec_free(&watch->totals);
	free(watch);
}

DEFINE_AUTO(struct prog_watch, prog_watch_free)

/* Watches the program if a selector takes it. */
static struct error *consider(struct prog_counter *counter, u32 id, bool *matched)
{
	AUTO(prog_watch_free) struct prog_watch *watch = NEW(struct prog_watch);
	bool named = false, taken = false;

	*watch = (struct prog_watch){
		.fd = bpf_prog_get_fd_by_id(id), .late = counter->read_at, .since = clock_now(), .hook_ns = -1
	};
	if (watch->fd < 0 && errno == ENOENT)
		return NULL;
	if (watch->fd < 0 || !prog_describe(id, &watch->prog))
		return error_system(errno, "cannot open BPF program %u", id);
	counter->last_id = id;
	for (size_t i = 0; i < counter->selection.count; i++) {
		const struct prog_selector *selector = &counter->selection.items[i];

		if ((!matched && !prog_selector_follows(selector)) ||
		    !prog_selector_matches(selector, &watch->prog))
			continue;
		if (matched)
			matched[i] = true;
		taken = true;
		named |= !prog_selector_follows(selector);
		if (prog_selector_has_total(selector))
			vec_push(&watch->totals, &counter->totals.items[i]);
	}
	if (!taken)
		return NULL;
	watch->rows = count_rows_group(
		&counter->rows,
		(struct owner){ .prog_id = id,
				.prog_type = prog_type_name(watch->prog.type),
				.prog = watch->prog.name[0] ? watch->prog.name : PROG_UNNAMED });
	vec_push(&counter->watches, MOVE(watch));
	/* A program takes one descriptor, and a few more while its probes are attached. */
	if (counter->watches.count % RESERVED_AT_ONCE == 1)
		TRY(event_open_reserve(RESERVED_AT_ONCE + 8));
	return prog_methods_add(counter, vec_last(&counter->watches), named);
}

struct error *prog_counter_discover(struct prog_counter *counter, bool *matched)
{
	AUTO_VEC prog_ids ids = { 0 };

	/* Listed first, since probing adds programs, and who holds them is only known of those listed. */
	for (u32 id = counter->last_id; (id = prog_next_id(id));)
		vec_push(&ids, id);
	if (!ids.count)
		return NULL;
	prog_selection_refresh(&counter->selection);
	vec_for_each(id, &ids)
		TRY(consider(counter, *id, matched));
	return NULL;
}

void prog_counter_scan(struct prog_counter *counter)
{
	u64 start = clock_now();

	prog_tail_calls_scan(&counter->tail_calls);
	counter->next_tail_scan = start + (clock_now() - start) * TAIL_SCAN_SPACING * 100 /
						  (counter->asked->statistics_percent ?: 100);
}

void prog_counter_scan_if_due(struct prog_counter *counter)
{
	if (clock_now() >= counter->next_tail_scan)
		prog_counter_scan(counter);
}

/* No record tells of an unload, but an id can be opened again only while somebody else holds its program. */
void prog_watch_check(struct prog_counter *counter, struct prog_watch *watch)
{
	if (watch->released)
		return;
	AUTO_CLOSE int fd = watch->fd >= 0 ? MOVE_FD(watch->fd) : bpf_prog_get_fd_by_id(watch->prog.id);

	if (fd >= 0)
		watch->latest = prog_read_statistics(fd);
	if (watch->probe) {
		watch->released = fd >= 0 && prog_probes_hold_alone(counter->probes, fd);
	} else {
		close_fd(&fd);
		watch->fd = bpf_prog_get_fd_by_id(watch->prog.id);
		watch->released = watch->fd < 0 && errno == ENOENT;
	}
	if (watch->released && watch->probe)
		prog_probe_detach(watch->probe);
	if (watch->released && counter->sampler)
		prog_sampler_remove(counter->sampler, watch->prog.id);
}
