#include "store/replay.h"

#include <sys/stat.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "store/sorter.h"
#include "store/tracing.h"
#include "sym/recorded.h"

enum {
	PAUSE_MS = 50,
	RECORDS_BETWEEN_FORGETTING = 1 << 12,
};

struct replay_state {
	struct replay_options options;
	const struct replay_sink *sink;
	time_ranges times;
	struct sorter sorter;
	u64 latest, latest_of_last_round;
	struct map counter_values;
	struct spe_samples *spe;

	/* What has been taken from the header so far. */
	size_t known_build_ids;
	bool can_unwind;

	u64 followed, of_unknown_events, not_unwound, trace_bytes;
	u32 trace_kind;
	bool has_counted_losses;
};

/* A pipe's header grows, so this is called whenever it may have. */
static void learn_from_header(struct replay *replay)
{
	const struct perfdata_header *header = &replay->file->header;
	struct replay_state *state = replay->state;
	const char *arch = perfdata_feature_text(header, FEATURE_ARCH);
	bool is_arm64 = text_equal(arch, "aarch64") || text_equal(arch, "arm64");

	while (replay->books.count < header->events.count)
		(void)vec_extend(&replay->books, 1);
	for (; state->known_build_ids < header->build_ids.count; state->known_build_ids++) {
		const struct perfdata_build_id *entry = &header->build_ids.items[state->known_build_ids];

		if (entry->cpumode == PERF_RECORD_MISC_KERNEL || entry->cpumode == PERF_RECORD_MISC_USER)
			recorded_add_id(replay->dsos, entry->path, &entry->id,
					entry->cpumode == PERF_RECORD_MISC_KERNEL);
	}
	recorded_set_release(replay->dsos, perfdata_feature_text(header, FEATURE_OSRELEASE));
	tracing_use_kernel(header->tracing, replay->machine->kernel);
	state->can_unwind = is_arm64 || text_equal(arch, "x86_64") || !*arch;
	if (*arch)
		replay->machine->arch = is_arm64 ? UNWIND_ARM64 : UNWIND_X86_64;
}

static void learn_when_written(const struct replay *replay)
{
	struct stat status;

	if (!fstat(replay->file->sources.items[0].fd, &status) && S_ISREG(status.st_mode))
		recorded_set_written(replay->dsos, status.st_mtim);
}

struct error *replay_new(struct perfdata *file, const struct replay_options *options, struct replay **out)
{
	const struct filter *filter = options->filter;

	if (filter && filter->containers.count)
		return error_remedy(error_new(EINVAL, "a perf.data does not name containers"),
				    "Choose the container's cgroup with --cgroup.");
	AUTO(replay_free) struct replay *replay = NEW(struct replay);
	struct cursor span = perfdata_feature(&file->header, FEATURE_SAMPLE_TIME);
	u64 first = cursor_u64(&span), last = cursor_u64(&span);

	replay->file = file;
	replay->state = NEW(struct replay_state);
	replay->state->options = *options;
	replay->state->sorter.formats = &file->header.formats;
	replay->dsos = dsos_new(&(struct dsos_options){ .symfs = options->symfs,
							.kallsyms = options->kallsyms ?: file->kallsyms,
							.fill_cache = options->keeps_code,
							.recorded = true });
	replay->machine = machine_new(replay->dsos, false);
	replay->state->spe = spe_samples_new(file, replay->machine->tasks, &replay->state->options.itrace);
	learn_when_written(replay);
	learn_from_header(replay);
	if (filter && filter->cpus.count) {
		replay->cpus = NEW(struct cpuset);
		vec_for_each(cpu, &filter->cpus)
			cpuset_add(replay->cpus, (int)strtol(*cpu, NULL, 10));
	}
	if (options->times)
		TRY(time_ranges_parse(options->times, (struct time_range){ first, last },
				      &replay->state->times));
	*out = MOVE(replay);
	return NULL;
}

void replay_free(struct replay *replay)
{
	if (!replay)
		return;
	tracing_use_kernel(replay->file->header.tracing, NULL);
	sorter_free(&replay->state->sorter);
	spe_samples_free(replay->state->spe);
	map_free(&replay->state->counter_values);
	vec_free(&replay->state->times);
	free(replay->state);
	free(replay->cpus);
	machine_free(replay->machine);
	dsos_free(replay->dsos);
	vec_free(&replay->books);
	free(replay);
}

static const struct perf_event_attr *attr_of(const struct replay *replay, const struct record *record)
{
	return &replay->file->header.events.items[record->event].attr;
}

static struct error *give_sample(struct replay *replay, const struct record *record)
{
	const struct replay_state *state = replay->state;

	replay->books.items[record->event].samples++;
	if (state->times.count && !record->time && !(attr_of(replay, record)->sample_type & PERF_SAMPLE_TIME))
		return error_remedy(error_new(EINVAL, "the recording does not say when a sample was taken"),
				    "Record with -T.");
	if (replay->cpus && record->cpu < 0)
		return error_remedy(
			error_new(EINVAL, "the recording does not say which CPU a sample is from"),
			"Record with --sample-cpu.");
	if (!state->sink->sample || !time_ranges_hold(&state->times, record->time) ||
	    (replay->cpus && !cpuset_has(replay->cpus, record->cpu)))
		return NULL;
	/* A pipe may still have the kernel's build-id to tell. */
	if ((record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL &&
	    !replay->file->is_pipe)
		recorded_start_reading(replay->dsos);
	return state->sink->sample(state->sink->context, record);
}

static struct error *give_traced_sample(void *context, struct record *record)
{
	struct replay *replay = context;

	replay->now = MAX(replay->now, record->time);
	return give_sample(replay, record);
}

static struct error *give_counters(struct replay *replay, struct record *record)
{
	const struct perf_event_attr *attr = attr_of(replay, record);
	struct record_words words = record->sample.read;
	size_t times = __builtin_popcountll(
		attr->read_format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING));
	bool is_group = attr->read_format & PERF_FORMAT_GROUP;
	size_t to_id = is_group ? 1 : 1 + times, step = to_id + 1 + !!(attr->read_format & PERF_FORMAT_LOST);
	/* The threads that inherit a counter share its id, and each has a count of its own. */
	u64 thread = attr->inherit && attr->sample_type & PERF_SAMPLE_TID ? (u64)record->tid << 40 : 0;

	for (size_t at = is_group ? 1 + times : 0; at + step <= words.count; at += step) {
		u64 value = record_word(record, words, at), id = record_word(record, words, at + to_id);
		const struct map_entry *event = map_find(&replay->file->header.formats.by_id, id);

		if (!event) {
			replay->state->of_unknown_events++;
			continue;
		}
		u64 before =
			MOVE_LEAVING(map_insert(&replay->state->counter_values, id ^ thread)->number, value);

		record->id = id;
		record->event = event->number;
		record->sample.period = value >= before ? value - before : value;
		if (record->sample.period)
			TRY(give_sample(replay, record));
	}
	return NULL;
}

static struct error *play_sample(struct replay *replay, struct record *record)
{
	const struct perfdata_header *header = &replay->file->header;
	const struct perf_event_attr *attr = attr_of(replay, record);

	if (header->events.count > 1 && !record->event && record->id &&
	    !map_find(&header->formats.by_id, record->id)) {
		replay->state->of_unknown_events++;
		return NULL;
	}
	if (!replay->state->can_unwind && record->sample.stack) {
		record->sample.stack = NULL;
		replay->state->not_unwound++;
	}
	if (attr->sample_type & PERF_SAMPLE_READ && attr->read_format & PERF_FORMAT_ID)
		return give_counters(replay, record);
	return give_sample(replay, record);
}

static void count_losses(struct replay *replay, const struct record *record)
{
	const struct map_entry *owner = map_find(&replay->file->header.formats.by_id, record->id);
	struct replay_books *books = &replay->books.items[owner ? owner->number : record->event];

	if (record->type == PERF_RECORD_LOST) {
		books->ring_losses += record->lost;
	} else if (record->misc & PERFDATA_MISC_LOST_SAMPLES_BPF) {
		books->filtered_in_bpf += record->lost;
	} else if (!record->time && attr_of(replay, record)->read_format & PERF_FORMAT_LOST) {
		books->counted_losses += record->lost;
		replay->state->has_counted_losses = true;
	} else {
		books->driver_losses += record->lost;
	}
}

u64 replay_lost(const struct replay *replay, size_t event, enum loss_reason reason)
{
	const struct replay_books *books = &replay->books.items[event];

	if (reason != LOSS_RING_FULL)
		return reason == LOSS_DROPPED ? books->driver_losses : 0;
	return replay->state->has_counted_losses ? books->counted_losses : books->ring_losses;
}

/* perf writes the samples of time off the CPU at the very end, when their tasks may be long gone. */
static bool must_remember_all(const struct replay *replay)
{
	vec_for_each(event, &replay->file->header.events)
		if (text_after(event->name, OFF_CPU_EVENT))
			return true;
	return false;
}

static void follow(struct replay *replay, struct record *record)
{
	u64 time = MOVE_LEAVING(record->time, replay->now);

	machine_follow(replay->machine, record);
	record->time = time;
	if (++replay->state->followed % RECORDS_BETWEEN_FORGETTING == 0 && replay->now > TASKS_AFTERLIFE &&
	    !must_remember_all(replay))
		tasks_forget(replay->machine->tasks, replay->now - TASKS_AFTERLIFE);
}

static struct error *unreadable(const struct replay *replay, struct error *err)
{
	return error_prefix(err, "cannot read %s", replay->file->name);
}

static struct error *play(struct replay *replay, struct cursor bytes)
{
	const struct replay_sink *sink = replay->state->sink;
	struct record record;

	if (!record_decode(&replay->file->header.formats, bytes.bytes, bytes.size, &record))
		return unreadable(replay,
				  error_new(EBADMSG, "a %s record of %zu bytes does not fit its event",
					    perfdata_type_name(record.type) ?: "unknown", bytes.size));
	bool drop = false;

	if (sink->due)
		TRY(sink->due(sink->context, &record, bytes, &drop));
	if (drop)
		return NULL;
	if (record.time && record.time != UINT64_MAX) {
		TRY(spe_samples_play(replay->state->spe, record.time - 1, give_traced_sample, replay));
		replay->now = MAX(replay->now, record.time);
	}
	if (record.type == PERF_RECORD_SAMPLE)
		return play_sample(replay, &record);
	if (record.type == PERF_RECORD_LOST || record.type == PERF_RECORD_LOST_SAMPLES)
		count_losses(replay, &record);
	spe_samples_follow(replay->state->spe, &record, bytes);
	if (!replay->state->options.in_file_order)
		follow(replay, &record);
	return sink->side_band ? sink->side_band(sink->context, &record, bytes) : NULL;
}

static struct error *play_until(struct replay *replay, u64 time)
{
	for (struct cursor bytes;;) {
		TRY(unreadable(replay, sorter_take(&replay->state->sorter, time, &bytes)));
		if (!bytes.size)
			return NULL;
		TRY(play(replay, bytes));
	}
}

static struct error *take_kernel_record(struct replay *replay, const struct perfdata_record *record)
{
	const struct record_formats *formats = &replay->file->header.formats;
	struct replay_state *state = replay->state;
	bool in_order = !state->options.in_file_order && formats->list.items[0].attr.sample_id_all;
	u64 time = in_order ? record_time(formats, record->bytes, record->size) : 0;

	if (!time || time == UINT64_MAX)
		return play(replay, (struct cursor){ record->bytes, record->size, .swap = formats->swap });
	state->latest = MAX(state->latest, time);
	return unreadable(replay, sorter_add(&state->sorter, record, time));
}

static struct error *finish_round(struct replay *replay)
{
	struct replay_state *state = replay->state;
	const struct perfdata_source *source = replay->file->sources.items;

	/* The files of a directory were written side by side. */
	if (replay->file->sources.count > 1 || spe_samples_expected(state->spe))
		return NULL;
	TRY(play_until(replay, MOVE_LEAVING(state->latest_of_last_round, state->latest)));
	if (!state->sink->pause || !perfdata_source_is_idle(source, 0))
		return NULL;
	TRY(state->sink->pause(state->sink->context));
	if (!perfdata_source_is_idle(source, PAUSE_MS))
		return NULL;
	TRY(play_until(replay, UINT64_MAX));
	return state->sink->pause(state->sink->context);
}

static struct error *take_record(struct replay *replay, const struct perfdata_record *record)
{
	struct replay_state *state = replay->state;
	struct cursor body = perfdata_body(replay->file, record);

	if (state->sink->raw)
		TRY(state->sink->raw(state->sink->context, record));
	if (record->type < PERFDATA_FIRST_TYPE)
		return take_kernel_record(replay, record);
	if (record->type == PERFDATA_FINISHED_ROUND)
		return finish_round(replay);
	if (record->type == PERFDATA_AUXTRACE_INFO)
		state->trace_kind = cursor_u32(&body);
	if (record->type == PERFDATA_AUXTRACE && !spe_samples_expected(state->spe))
		state->trace_bytes += record->payload_size;
	if (state->sink->sample && !state->options.in_file_order && !state->options.itrace.skips)
		TRY(unreadable(replay, spe_samples_read(state->spe, record, state->latest)));
	learn_from_header(replay);
	return NULL;
}

static void note_what_was_skipped(const struct replay *replay)
{
	static const char *const trace_kinds[] = { "hardware", "Intel PT",   "Intel BTS",    "CoreSight ETM",
						   "Arm SPE",  "s390 CPU-M", "HiSilicon PTT" };
	const struct replay_state *state = replay->state;
	const struct perfdata *file = replay->file;

	if (state->of_unknown_events)
		log_note("%s has %llu samples of events that it does not describe; they are skipped",
			 file->name, state->of_unknown_events);
	if (state->options.in_file_order)
		return;
	spe_samples_note_gaps(state->spe);
	if (state->trace_bytes && !state->options.itrace.skips)
		log_note("%s has %llu bytes of %s trace, which tally does not decode; they are skipped",
			 file->name, state->trace_bytes,
			 trace_kinds[state->trace_kind < ARRAY_SIZE(trace_kinds) ? state->trace_kind : 0]);
	if (state->not_unwound)
		log_note("%llu copies of stacks are skipped: tally unwinds x86-64 and arm64, not %s",
			 state->not_unwound, perfdata_feature_text(&file->header, FEATURE_ARCH));
	if (file->counts[PERF_RECORD_THROTTLE])
		log_note("the kernel throttled sampling %llu times, so %s lacks some samples",
			 file->counts[PERF_RECORD_THROTTLE], file->name);
}

struct error *replay_run(struct replay *replay, const struct replay_sink *sink)
{
	struct perfdata_record record;

	replay->state->sink = sink;
	for (;;) {
		TRY(unreadable(replay, perfdata_next(replay->file, &record)));
		if (!record.bytes)
			break;
		TRY(take_record(replay, &record));
	}
	TRY(play_until(replay, UINT64_MAX));
	TRY(spe_samples_play(replay->state->spe, UINT64_MAX, give_traced_sample, replay));
	if (!replay->state->options.is_quiet)
		note_what_was_skipped(replay);
	return NULL;
}
