#include "live/record.h"

#include <sys/ioctl.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/loop_thread.h"
#include "event/describe.h"
#include "live/control.h"
#include "live/record_facts.h"
#include "live/record_file.h"
#include "live/record_status.h"
#include "live/run.h"
#include "store/pprof.h"

#define SAVE_PERIOD (2 * NS_PER_SECOND)
#define CLEAR_LINE "\r\033[K"

enum {
	SAVE_SHARE = 100,	/* saving takes at most one part in this many of a CPU */
	WRITING_NICENESS = -10, /* a stream must be written as fast as the rings are read */
};

struct recording {
	const struct record_plan *plan;
	struct run run;
	struct control control;
	struct record_file file;
	struct record_stream *stream; /* in place of `file`, or NULL; the profile then has only the books */
	struct sampler_request request;
	struct dsos *dsos;
	struct sampling *sampling;

	/* Naming can take long, and the run must still end on time. So the rest has its own thread. */
	struct loop naming_loop;
	struct loop_thread naming;
	struct profile *profile;
	struct builder *builder;
	u64 started; /* 0 until sampling has */
	u64 next_save;
	u64 saved_duration;
	bool save_failing;
	bool line_shown;
};

static void erase_live_line(struct recording *recording)
{
	if (MOVE_LEAVING(recording->line_shown, false))
		fputs(CLEAR_LINE, stderr);
}

/* The cursor is left at its start, so that the command's own output runs over it. */
static void show_live_line(struct recording *recording)
{
	AUTO_STRBUF struct strbuf line = { 0 };
	struct winsize terminal;

	if (log_level < LOG_NOTE || tcgetpgrp(STDERR_FILENO) != getpgrp() ||
	    ioctl(STDERR_FILENO, TIOCGWINSZ, &terminal))
		return;
	strbuf_format(&line, "tally: %llu s, ",
		      (clock_now() - recording->started + NS_PER_SECOND / 2) / NS_PER_SECOND);
	record_status_totals(recording->profile, &line);
	strbuf_truncate(&line, (terminal.ws_col ?: 80) - 1);
	fprintf(stderr, CLEAR_LINE "%s\r", line.text);
	recording->line_shown = true;
}

static struct error *save(struct recording *recording, bool last)
{
	AUTO_STRBUF struct strbuf bytes = { 0 };

	builder_settle(recording->builder, last);
	if (last)
		profile_shrink(recording->profile);
	pprof_encode(recording->profile, last ? PPROF_SMALL : PPROF_QUICK, &bytes);
	TRY(record_file_write(&recording->file, bytes.text, bytes.length));
	recording->saved_duration = recording->profile->duration;
	return NULL;
}

/* A failure does not end the run: the disk may have room again by the end. */
static void save_if_due(struct recording *recording)
{
	u64 now = clock_now(), cpu_before = clock_read(CLOCK_THREAD_CPUTIME_ID);

	if (now < recording->next_save || !recording->file.real_path)
		return;
	recording->profile->duration = now - recording->started;
	AUTO(error_free) struct error *err = save(recording, false);
	u64 cost = clock_read(CLOCK_THREAD_CPUTIME_ID) - cpu_before;

	recording->next_save = now + MAX(SAVE_PERIOD, SAVE_SHARE * cost);
	if (err && !recording->save_failing) {
		erase_live_line(recording);
		log_note("%s; recording goes on, and tally will try again", err->message);
	}
	recording->save_failing = err != NULL;
}

static struct error *on_pieces(void *context)
{
	struct recording *recording = context;

	return record_stream_write(recording->stream);
}

static struct error *on_batches(void *context)
{
	struct recording *recording = context;

	sampling_collect(recording->sampling, recording->builder);
	save_if_due(recording);
	show_live_line(recording);
	return recording->stream ? on_pieces(recording) : NULL;
}

static struct error *on_breakdown(void *context)
{
	struct recording *recording = context;

	loop_stop(&recording->run.loop);
	return NULL;
}

static struct error *switch_events(void *context, const bool *enabled)
{
	const struct recording *recording = context;

	return sampling_start(recording->sampling, enabled);
}

static void list_events(void *context, char form)
{
	const struct recording *recording = context;
	const struct event_list *list = recording->plan->events;
	AUTO_FREE struct perf_event_attr *attrs = NEW_ARRAY(struct perf_event_attr, list->events.count);
	AUTO_FREE struct described_event *events = NEW_ARRAY(struct described_event, list->events.count);

	for (size_t i = 0; i < list->events.count; i++) {
		attrs[i] = sampling_attr(recording->sampling, i);
		events[i] = (struct described_event){ .name = list->events.items[i].name,
						      .attr = &attrs[i],
						      .leader = list->events.items[i].leader };
	}
	describe_events(events, list->events.count, form, stderr);
}

static struct error *snapshot(void *context)
{
	struct recording *recording = context;

	if (!recording->naming.running)
		return NULL;
	TRY(sampling_flush(recording->sampling));
	TRY(loop_thread_pause(&recording->naming));
	recording->next_save = 0;
	TRY(on_batches(recording));
	return loop_thread_resume(&recording->naming);
}

static const struct control_ops control_ops = { switch_events, list_events, snapshot };

/* Only once the command has been let go: one that cannot be run leaves any earlier recording where it is. */
static struct error *begin_saving(void *context)
{
	struct recording *recording = context;

	return loop_thread_resume(&recording->naming);
}

static struct error *start(void *context)
{
	struct recording *recording = context;
	size_t events = recording->plan->events->events.count;
	AUTO_FREE bool *all = memset(NEW_ARRAY(bool, events), true, events);

	recording->profile->start_time = clock_read(CLOCK_REALTIME);
	recording->started = clock_now();
	recording->next_save = recording->started + SAVE_PERIOD / 4;
	loop_timer(&recording->run.loop, 0, 0, begin_saving, recording);
	return sampling_start(recording->sampling, recording->control.enabled ?: all);
}

static struct error *prepare_naming(struct recording *recording)
{
	recording->profile = sampling_new_profile(recording->sampling);
	record_facts_add(recording->profile, recording->plan->argv,
			 engine_names[sampling_engine(recording->sampling)]);
	recording->builder = builder_new(recording->profile, recording->dsos);
	recording->naming = (struct loop_thread){ .loop = &recording->naming_loop, .name = "tally-names" };
	loop_watch(&recording->naming_loop, sampling_ready_fd(recording->sampling), on_batches, recording);
	TRY(loop_thread_open(&recording->naming));
	if (!recording->stream)
		return NULL;
	recording->naming.niceness = WRITING_NICENESS;
	loop_watch(&recording->naming_loop, recording->request.stream->ready_fd, on_pieces, recording);
	loop_watch(&recording->run.loop, recording->naming.failed_fd, on_breakdown, recording);
	return record_stream_describe(recording->stream, &recording->request, recording->sampling,
				      recording->builder, recording->profile, recording->dsos);
}

static struct error *open_output(struct recording *recording)
{
	const struct record_plan *plan = recording->plan;
	struct stream_plan stream = plan->stream;

	if (!recording->request.options.stream.on)
		return record_file_open(&recording->file, plan->output);
	stream.output = plan->output;
	stream.argv = plan->argv;
	TRY(record_stream_open(stream, &recording->stream));
	recording->request.stream = record_stream_queue(recording->stream);
	return NULL;
}

/*
 * As in perf, the signal of --switch-output does no harm to a run that has no use for it. The daemon starts
 * us with it blocked, which the command must not inherit.
 */
static void hold_switch_signal(struct run *run)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGUSR2);
	sigprocmask(SIG_BLOCK, &set, NULL);
	sigdelset(&run->original_mask, SIGUSR2);
}

static struct error *prepare(struct recording *recording)
{
	const struct record_plan *plan = recording->plan;

	recording->run =
		(struct run){ .target = plan->target, .command = plan->command, .delay_ns = plan->delay_ns };
	recording->request =
		(struct sampler_request){ .events = plan->events,
					  .target = plan->target,
					  .options = plan->sampling,
					  .starts_on_exec = run_starts_on_exec(&recording->run) &&
							    !plan->starts_disabled,
					  .off_cpu = plan->off_cpu,
					  .keeps_code = plan->fill_cache };
	TRY(sampling_settle_events(plan->events, &recording->request.options));
	TRY(control_open(&recording->control, plan->control, plan->events));
	TRY(open_output(recording));
	TRY(run_open(&recording->run));
	hold_switch_signal(&recording->run);
	TRY(run_prepare(&recording->run));
	if (recording->stream)
		TRY(record_stream_watch(recording->stream, &recording->run));
	recording->dsos = sampling_new_dsos(plan->fill_cache);
	TRY(sampling_open(&recording->request, plan->engine, recording->dsos, &recording->sampling));
	loop_watch(&recording->run.loop, sampling_failed_fd(recording->sampling), on_breakdown, recording);
	return prepare_naming(recording);
}

static void note_lost_side_band(struct recording *recording)
{
	u64 lost = sampling_lost_side_band(recording->sampling);

	if (!lost)
		return;
	record_facts_add_lost_side_band(recording->profile, lost);
	log_note("%llu records of tasks and mappings were lost: processes that ended soon after may lack "
		 "names",
		 lost);
}

static void print_last_lines(const struct recording *recording)
{
	AUTO_STRBUF struct strbuf line = { 0 };

	vec_for_each(advice, builder_advice(recording->builder))
		log_note("%s", *advice);
	record_status_explain_losses(recording->profile);
	record_status_totals(recording->profile, &line);
	strbuf_add(&line, "; wrote ");
	if (recording->stream) {
		record_stream_summary(recording->stream, &line);
	} else {
		record_status_size(recording->file.size, &line);
		strbuf_format(&line, " to %s", recording->file.path);
	}
	log_note("%s", line.text);
}

static struct error *save_last(struct recording *recording)
{
	struct error *err = save(recording, true);

	if (err && recording->file.written)
		return error_remedy(err, "It still holds the first %.1f s of the recording.",
				    (double)recording->saved_duration / NS_PER_SECOND);
	if (!err)
		print_last_lines(recording);
	return err;
}

/* Before the events are closed, which takes the kernel tens of milliseconds for each tracepoint. */
static struct error *end_stream(struct recording *recording, struct error *earlier)
{
	TRY(error_first(earlier, record_stream_finish(recording->stream)));
	print_last_lines(recording);
	return NULL;
}

/* What was sampled is saved even if sampling broke down. */
static struct error *finish(struct recording *recording)
{
	u64 duration = recording->started ? clock_now() - recording->started : 0;
	struct error *err = sampling_stop(recording->sampling);

	err = error_first(err, loop_thread_pause(&recording->naming));
	recording->profile->duration = duration;
	erase_live_line(recording);
	sampling_collect(recording->sampling, recording->builder);
	note_lost_side_band(recording);
	if (recording->stream)
		return end_stream(recording, err);
	/* Its maps and rings make room for encoding. */
	sampling_close(MOVE(recording->sampling));
	return error_first(err, save_last(recording));
}

static void recording_close(struct recording *recording)
{
	loop_thread_close(&recording->naming);
	loop_free(&recording->naming_loop);
	builder_free(recording->builder);
	profile_free(recording->profile);
	sampling_close(recording->sampling);
	record_stream_close(recording->stream);
	dsos_free(recording->dsos);
	control_close(&recording->control);
	record_file_close(&recording->file);
	run_close(&recording->run);
}

struct error *record_run(const struct record_plan *plan, int *exit_status)
{
	AUTO_VALUE(recording_close) struct recording recording = { .plan = plan };

	TRY(prepare(&recording));
	control_listen(&recording.control, &recording.run, !plan->starts_disabled, &control_ops, &recording);
	struct error *err = run_until_end(&recording.run, start, &recording);
	const struct launch *launch = plan->target->launch;

	/* A command that could not be run leaves any earlier recording where it is. */
	if (!err || (recording.started && !(launch && launch->reaped)))
		err = error_first(err, finish(&recording));
	*exit_status = run_finish(&recording.run);
	return err;
}
