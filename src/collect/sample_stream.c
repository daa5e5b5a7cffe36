/* The engine of a stream: it passes each record on, in order of time, with whole call chains. */
#include "base/clock.h"
#include "base/log.h"
#include "collect/aux_info.h"
#include "collect/stream_context.h"
#include "collect/stream_counters.h"
#include "collect/stream_stacks.h"
#include "event/aux_events.h"
#include "event/stream_attr.h"
#include "records/branch.h"
#include "records/compose.h"
#include "records/encode.h"
#include "records/sample.h"

#define SEND_PERIOD (100 * NS_PER_MS)
/* Not at each record: each wakeup of ours is a hit of the scheduler's tracepoints, and would wake us. */
#define UNBUFFERED_SEND_PERIOD NS_PER_MS

enum {
	PIECE_SIZE = 192 << 10, /* with one more record it still fits 256 KiB */
	/* The writer may fall this far behind before samples are lost; twice as far, the rest too. */
	BACKLOG_LIMIT = 64 << 20,
	LEAST_TRACE_CHUNK = 32 << 10, /* between two sends */
};

/* Of one event, since the last drain. */
struct event_totals {
	u64 samples, period, unfinished, lost;
};

struct stream_sampler {
	struct sampler base;
	struct stream_queue *queue;
	struct stream_piece piece;
	struct stream_context context;
	struct stream_counters counters;
	struct stream_stacks *in_kernel; /* unwinds the tracepoints, or is NULL */
	struct event_totals *totals;
	size_t event_count;
	enum call_graph call_graph;
	bool started;
	bool round_is_open; /* the reader still holds records back */
	struct sample_stacks stacks;
};

static struct stream_sampler *engine_of(struct sampler *sampler)
{
	return CONTAINER_OF(sampler, struct stream_sampler, base);
}

static bool unwinds_in_kernel(const struct stream_sampler *engine, size_t event)
{
	return engine->in_kernel &&
	       event_is_tracepoint(&engine->base.host->request->events->events.items[event]);
}

static void shape(struct sampler *sampler, size_t event, struct perf_event_attr *attr)
{
	const struct sampler_request *request = sampler->host->request;

	attr_add_sample_fields(attr, &request->options, unwind_perf_registers(UNWIND_NATIVE));
	attr_add_stream_fields(attr, request->events, event, &request->options);
	if (unwinds_in_kernel(engine_of(sampler), event))
		attr_drop_stack_copy(attr);
}

static void add_marker(struct stream_sampler *engine, u32 type)
{
	encode_end(&engine->piece.records, encode_start(&engine->piece.records, type, 0));
}

static void start_afresh(struct stream_sampler *engine)
{
	const struct sampler_request *request = engine->base.host->request;
	const struct event *traced = aux_event_of(request->events);

	if (traced)
		aux_info_encode(traced, request->target->kind == TARGET_CPUS, &engine->piece.records);
	stream_counters_restart(&engine->counters);
	stream_context_restart(&engine->context);
	add_marker(engine, RECORD_FINISHED_INIT);
	engine->piece.prelude = engine->piece.records.length;
}

static bool is_behind_by(const struct stream_sampler *engine, size_t bytes)
{
	return stream_queue_backlog(engine->queue) > bytes;
}

/* While the writer is behind they stay in their rings, and the kernel marks what it then cannot add. */
static void take_traces(struct stream_sampler *engine, u64 least)
{
	if (!is_behind_by(engine, BACKLOG_LIMIT))
		sampler_take_traces(engine->base.host, least, &engine->piece.trace);
}

/* A reader lets records go at the end of the round after theirs, so an empty round follows the last. */
static void send_piece(struct stream_sampler *engine)
{
	take_traces(engine, 1);
	bool had_records = engine->piece.records.length || engine->piece.trace.length;
	int cuts = stream_queue_take_cuts(engine->queue);

	if (!had_records && !engine->round_is_open && !cuts)
		return;
	add_marker(engine, RECORD_FINISHED_ROUND);
	engine->round_is_open = had_records;
	engine->piece.cuts = cuts;
	stream_queue_put(engine->queue, &engine->piece);
	if (cuts)
		start_afresh(engine);
}

static void set_word(void *place, u64 value)
{
	memcpy(place, &value, sizeof(value));
}

static u16 size_of(const struct record *record)
{
	return ((const struct perf_event_header *)record->bytes)->size;
}

static void add_code_of_branches(struct stream_sampler *engine, const struct record *record)
{
	for (size_t i = 0; i < branch_count(record); i++) {
		struct branch branch = branch_at(record, i);
		const u64 ends[] = { branch.from, branch.to };

		for (size_t end = 0; end < ARRAY_SIZE(ends); end++)
			stream_context_add_code(&engine->context, record, &ends[end], (s64)ends[end] > 0);
	}
}

/* Leaves the sample's stacks in `engine->stacks`. */
static void add_context(struct stream_sampler *engine, const struct record *record)
{
	struct sample_stacks *stacks = &engine->stacks;
	bool in_user_mode = (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_USER;

	stream_context_add_thread(&engine->context, record);
	stream_context_add_cgroup(&engine->context, record);
	add_code_of_branches(engine, record);
	if (engine->call_graph == CALL_GRAPH_NONE) {
		stream_context_add_code(&engine->context, record, &record->sample.ip, in_user_mode);
		return;
	}
	if (unwinds_in_kernel(engine, record->event))
		stream_stacks_find(engine->in_kernel, record, stacks);
	else
		sample_find_stacks(engine->base.host->machine, record, record->time, stacks);
	sample_start_at_ip(record, stacks);
	stream_context_add_code(&engine->context, record, stacks->user.frames, stacks->user.depth);
	engine->totals[record->event].unfinished += stacks->unfinished != NULL;
}

static void add_sample(struct sampler *sampler, const struct record *record)
{
	struct stream_sampler *engine = engine_of(sampler);
	struct event_totals *totals = &engine->totals[record->event];
	struct strbuf *out = &engine->piece.records;

	if (is_behind_by(engine, BACKLOG_LIMIT)) {
		totals->lost++;
		return;
	}
	if (out->length >= PIECE_SIZE)
		send_piece(engine);
	add_context(engine, record);
	size_t start = out->length;

	if (engine->call_graph == CALL_GRAPH_DWARF)
		compose_sample(out, record, !unwinds_in_kernel(engine, record->event), &engine->stacks.user);
	else
		strbuf_add_bytes(out, record->bytes, size_of(record));
	set_word(out->text + start + sizeof(struct perf_event_header), stream_id(record->event, 0, 0));
	if (record->sample.read.count)
		stream_counters_rewrite(&engine->counters, record,
					out->text + start +
						(record->sample.read.bytes - (const u8 *)record->bytes));
	sample_span_widen(&engine->piece.span, (struct sample_span){ record->time, record->time });
	totals->samples++;
	totals->period += record->sample.period;
}

/* The kernel's ids are replaced, since an event that is opened in mid-run has ones that the header lacks. */
static void copy_with_our_id(struct stream_sampler *engine, const struct record *record)
{
	u64 id = stream_id(record->event < engine->event_count ? record->event : 0, 0, 0);
	char *copy = memcpy(strbuf_extend(&engine->piece.records, size_of(record)), record->bytes,
			    size_of(record));
	char *body = copy + sizeof(struct perf_event_header);

	set_word(copy + size_of(record) - sizeof(id), id);
	if (record->type == PERF_RECORD_LOST)
		set_word(body, id);
	if (record->type == PERF_RECORD_THROTTLE || record->type == PERF_RECORD_UNTHROTTLE)
		set_word(body + sizeof(record->time), id);
}

/* Without a count of lost samples, even of 0, a reader takes every LOST record to be of samples. */
static void add_no_lost_samples(struct stream_sampler *engine)
{
	struct record none = { .type = PERF_RECORD_LOST_SAMPLES, .id = stream_id(0, 0, 0) };

	encode_record(&engine->piece.records, &none, &engine->context.layout);
}

static void follow(struct sampler *sampler, const struct record *record)
{
	struct stream_sampler *engine = engine_of(sampler);
	bool is_switch = record->type == PERF_RECORD_SWITCH || record->type == PERF_RECORD_SWITCH_CPU_WIDE;

	if (record->type == PERF_RECORD_EXIT)
		stream_counters_end_thread(&engine->counters, record->tid);
	if (!engine->started)
		return;
	if (is_behind_by(engine, is_switch ? BACKLOG_LIMIT : 2 * BACKLOG_LIMIT)) {
		/* The kernel, too, counts a lost switch against the event that asked for it. */
		*(is_switch ? &engine->totals[0].lost : &sampler->host->lost_side_band) += 1;
		sampler->host->gaps += !is_switch;
		return;
	}
	copy_with_our_id(engine, record);
	if (record->type == PERF_RECORD_LOST && record->event >= engine->event_count)
		add_no_lost_samples(engine);
	if (record->type == PERF_RECORD_FORK || record->type == PERF_RECORD_COMM)
		stream_context_follow_task(&engine->context, record);
	if (record->type == PERF_RECORD_MMAP2)
		stream_context_follow_mmap(&engine->context, record);
	if (record->type == PERF_RECORD_AUX)
		take_traces(engine, LEAST_TRACE_CHUNK);
	if (engine->piece.records.length + engine->piece.trace.length >= PIECE_SIZE)
		send_piece(engine);
}

static struct error *on_send_timer(void *context)
{
	struct stream_sampler *engine = context;

	sampler_catch_up(engine->base.host);
	if (!is_behind_by(engine, BACKLOG_LIMIT))
		send_piece(engine);
	return NULL;
}

static struct error *start(struct sampler *sampler)
{
	struct stream_sampler *engine = engine_of(sampler);
	struct sampler_host *host = sampler->host;
	u64 period = host->request->options.stream.unbuffered ? UNBUFFERED_SEND_PERIOD : SEND_PERIOD;

	if (engine->in_kernel)
		TRY(stream_stacks_start(engine->in_kernel));
	if (engine->started)
		return NULL;
	sampler_catch_up(host);
	start_afresh(engine);
	engine->started = true;
	loop_timer(&host->loop, 0, period, on_send_timer, engine);
	return NULL;
}

static void count_in(struct batch *batch, struct machine *machine, size_t event, const char *unfinished,
		     u64 samples, u64 period)
{
	struct batch_sample nowhere = {
		.pid = -1, .tid = -1, .cpu = -1, .comm = "", .unfinished = unfinished
	};

	if (samples || period)
		batch_count(batch, batch_row(batch, machine, &nowhere), event, samples, period, 0);
}

/* Only the totals go into the batch, for the books. */
static struct error *drain(struct sampler *sampler, bool last)
{
	struct stream_sampler *engine = engine_of(sampler);
	struct machine *machine = sampler->host->machine;
	struct batch *batch = batch_new();
	struct error *err = engine->in_kernel ? stream_stacks_drain(engine->in_kernel, batch) : NULL;

	if (last)
		sampler_take_traces(sampler->host, 1, &engine->piece.trace);
	send_piece(engine);
	if (last)
		send_piece(engine);
	for (size_t event = 0; event < engine->event_count; event++) {
		struct event_totals totals = MOVE_LEAVING(engine->totals[event], (struct event_totals){ 0 });

		count_in(batch, machine, event, NULL, totals.samples - totals.unfinished, totals.period);
		count_in(batch, machine, event, unwind_result_text(UNWIND_BROKEN), totals.unfinished, 0);
		batch_lose(batch, event, LOSS_RING_FULL, totals.lost);
	}
	sampler_submit(sampler->host, batch);
	return err;
}

static void close_sampler(struct sampler *sampler)
{
	struct stream_sampler *engine = engine_of(sampler);

	loop_forget(&sampler->host->loop, on_send_timer, engine);
	stream_stacks_close(engine->in_kernel);
	stream_piece_free(&engine->piece);
	stream_context_free(&engine->context);
	stream_counters_free(&engine->counters);
	free(engine->totals);
	free(engine);
}

static const struct sampler_ops ops = {
	.shape = shape,
	.start = start,
	.sample = add_sample,
	.follow = follow,
	.drain = drain,
	.close = close_sampler,
};

static bool inherits_counters(const struct sampler_host *host)
{
	const struct sampler_request *request = host->request;

	if (!request->target->inherit || request->target->kind == TARGET_CPUS)
		return false;
	vec_for_each(event, &request->events->events)
		if (event->sample_read && !host->support.inherited_reads) {
			log_note("this kernel cannot inherit a group with :S, so children and new threads "
				 "are not followed; use -a or -G, or Linux 6.12");
			break;
		}
	return host->support.inherited_reads;
}

/* Stacks are matched to samples by time, so both need the clock that BPF reads. */
static struct stream_stacks *unwind_in_kernel(struct sampler_host *host)
{
	const struct sampler_request *request = host->request;
	struct stream_stacks *stacks = NULL;
	bool has_tracepoint = false;

	vec_for_each(event, &request->events->events)
		has_tracepoint |= event_is_tracepoint(event);
	if (!has_tracepoint || !host->may_use_bpf || request->options.call_graph != CALL_GRAPH_DWARF ||
	    sampling_clock(&request->options) != CLOCK_MONOTONIC)
		return NULL;
	AUTO(error_free) struct error *err = stream_stacks_open(host, &stacks);

	if (err)
		log_note("each hit's stack will be copied, which is slower: %s", err->message);
	return stacks;
}

struct error *sample_stream_open(struct sampler_host *host, struct sampler **out)
{
	const struct sampler_request *request = host->request;
	struct stream_sampler *engine = NEW(struct stream_sampler);

	engine->base = (struct sampler){ .ops = &ops, .host = host };
	engine->queue = request->stream;
	engine->event_count = request->events->events.count;
	engine->totals = NEW_ARRAY(struct event_totals, engine->event_count);
	engine->call_graph = request->options.call_graph;
	engine->counters =
		(struct stream_counters){ .events = request->events, .by_thread = inherits_counters(host) };
	engine->context = (struct stream_context){ .host = host,
						   .piece = &engine->piece,
						   .layout = attr_for_side_band(false) };
	attr_add_stream_side_band(&engine->context.layout, &request->options);
	engine->in_kernel = unwind_in_kernel(host);
	*out = &engine->base;
	return NULL;
}
