/*
 * Has the kernel's statistics on in short turns, since they slow every program on the machine. Counts cover
 * whole turns and the pauses before them, and are scaled up. See prog_counter.h.
 */
#include <bpf/bpf.h>

#include "base/clock.h"
#include "base/log.h"
#include "collect/prog_counter.h"

/* Each switch patches the kernel's code and interrupts every CPU, so turns are not shorter. */
#define TURN (150 * NS_PER_MS)

static struct error *on_pause_end(void *context);

/* At random, so that work which repeats is not always seen, or always missed. */
static u64 choose_pause(int percent)
{
	u32 mean_ms = TURN / NS_PER_MS * (100 - percent) / percent;

	return (mean_ms / 2 + arc4random_uniform(mean_ms + 1)) * NS_PER_MS;
}

/* Two tallys that held a program all the time would each take the other for its owner. */
static void pause_before_turn(struct prog_counter *counter)
{
	vec_for_each(watch, &counter->watches)
		close_fd(&(*watch)->fd);
	loop_timer(counter->counter.request->loop, choose_pause(counter->asked->statistics_percent), 0,
		   on_pause_end, counter);
}

static struct error *end_turn(void *context)
{
	struct prog_counter *counter = context;

	vec_for_each(each, &counter->watches) {
		struct prog_watch *watch = *each;

		prog_watch_check(counter, watch);
		watch->in_turns.runs += watch->latest.runs - watch->before_turn.runs;
		watch->in_turns.time_ns += watch->latest.time_ns - watch->before_turn.time_ns;
	}
	counter->turn_ended = clock_now();
	vec_for_each(watch, &counter->watches)
		(*watch)->turns_ns += counter->turn_ended - counter->turn_began;
	prog_methods_calibrate(counter);
	close_fd(&counter->statistics);
	prog_counter_scan_if_due(counter);
	pause_before_turn(counter);
	return NULL;
}

static struct error *hold_again(struct prog_watch *watch)
{
	if (watch->released || watch->fd >= 0)
		return NULL;
	watch->fd = bpf_prog_get_fd_by_id(watch->prog.id);
	watch->released = watch->fd < 0 && errno == ENOENT;
	return watch->fd < 0 && !watch->released
		       ? error_system(errno, "cannot open BPF program %u", watch->prog.id)
		       : NULL;
}

/* Somebody else may have had the statistics on during the pause, so each program is read now too. */
static struct error *begin_turn(struct prog_counter *counter)
{
	size_t known = counter->watches.count;

	vec_for_each(watch, &counter->watches)
		TRY(hold_again(*watch));
	TRY(prog_counter_discover(counter, NULL));
	TRY(prog_methods_use_statistics(counter));
	counter->turn_began = clock_now();
	for (size_t i = 0; i < counter->watches.count; i++) {
		struct prog_watch *watch = counter->watches.items[i];

		watch->before_turn = watch->released ? watch->latest : prog_read_statistics(watch->fd);
		/* What this adds to a program's life is on average what it loses after its last turn. */
		if (i >= known)
			watch->since = counter->turn_ended;
	}
	loop_timer(counter->counter.request->loop, TURN, 0, end_turn, counter);
	return NULL;
}

/* A shortage may pass, and until it does the pause only grows. */
static struct error *on_pause_end(void *context)
{
	struct prog_counter *counter = context;
	struct error *err = begin_turn(counter);

	if (!err)
		return NULL;
	/* Each new program that it got to has turned them on. */
	close_fd(&counter->statistics);
	if (err->code != EMFILE && err->code != ENFILE && err->code != ENOMEM)
		return err;
	log_note("BPF programs miss a turn: %s", err->message);
	error_free(err);
	pause_before_turn(counter);
	return NULL;
}

struct error *prog_turns_start(struct prog_counter *counter)
{
	counter->turn_ended = counter->read_at;
	return begin_turn(counter);
}

void prog_turns_stop(struct prog_counter *counter)
{
	loop_forget(counter->counter.request->loop, on_pause_end, counter);
	loop_forget(counter->counter.request->loop, end_turn, counter);
}
