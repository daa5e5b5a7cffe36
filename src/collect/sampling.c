#include "collect/sampling.h"

#include <sys/resource.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/loop_thread.h"
#include "collect/aux_info.h"
#include "collect/batch_queue.h"
#include "collect/hotplug.h"
#include "collect/sample_shown.h"
#include "collect/side_band.h"
#include "records/backlog.h"
#include "records/proc_scan.h"
#include "sym/kernel.h"

#define DRAIN_PERIOD NS_PER_SECOND
/*
 * Rings wake us only when they are filling up. But a process's files and a BPF program's code are best read
 * while they live, and a restarted container goes unsampled until it is seen. The BPF engine wakes us for the
 * first by itself.
 */
#define PROMPT_READ_PERIOD (20 * NS_PER_MS)
#define LAZY_READ_PERIOD (250 * NS_PER_MS)

enum {
	BOOKKEEPING_SHARE = 500, /* reading the events' counts takes at most one part in this many of a CPU */
	RING_NICENESS = -10,	 /* on a busy machine the rings must still be read before they fill */
	FILES_TO_NAME = 1024,	 /* descriptors for binaries, roots and perf maps */
};

struct sampling {
	struct sampler_host host;
	enum engine engine_kind;
	struct sampler *engine;
	struct loop_thread thread;
	struct batch_queue queue;
	struct ring_set rings;
	struct side_band side_band;
	struct scope scope;
	struct sample_sites sites;
	struct newborn newborn;
	struct hotplug *hotplug;
	u64 last_drain, next_bookkeeping;
	bool *enabled;
	bool side_band_overflowed; /* since its losses were last counted */
	bool trace_stopped;	   /* the kernel disables a trace event whose ring is full */
};

static struct sampling *sampling_of(struct sampler_host *host)
{
	return CONTAINER_OF(host, struct sampling, host);
}

void sampler_catch_up(struct sampler_host *host)
{
	ring_set_read(&sampling_of(host)->rings);
}

void sampler_take_traces(struct sampler_host *host, u64 least, struct strbuf *out)
{
	vec_for_each(trace, &sampling_of(host)->rings.traces)
		if (aux_ring_filled(trace) >= least)
			aux_ring_read(trace, out);
}

void sampler_submit(struct sampler_host *host, struct batch *batch)
{
	if (host->request->backlog && !backlog_admit(host->request->backlog, batch)) {
		backlog_shed(batch, sampling_of(host)->sites.books);
		return;
	}
	batch_seal(batch, host->machine);
	batch_queue_put(&sampling_of(host)->queue, batch);
}

static void note_gap(struct sampling *sampling, u64 time, u64 until)
{
	sampling->host.gaps++;
	sampling->scope.has_gap = true;
	tasks_distrust(sampling->host.tasks, time, until);
}

static void add_lost_side_band(struct sampling *sampling, u64 records)
{
	__atomic_fetch_add(&sampling->host.lost_side_band, records, __ATOMIC_RELAXED);
}

static void on_record(void *context, enum ring_kind ring, const struct record *record)
{
	struct sampling *sampling = context;
	struct sampler *engine = sampling->engine;

	if (record->type == PERF_RECORD_SAMPLE) {
		if (engine && engine->ops->sample && record->event < sampling->scope.event_count)
			engine->ops->sample(engine, record);
		return;
	}
	if (record->type == PERF_RECORD_LOST && ring == RING_SIDE_BAND) {
		/* The kernel writes this only with a later record, so the events' own counts are better. */
		if (!sampling->host.support.lost_count)
			add_lost_side_band(sampling, record->lost);
		sampling->side_band_overflowed = true;
		/* The kernel's record marks the end of a loss; the rings' own warning, its start. */
		note_gap(sampling, record->time, record->bytes ? 0 : clock_now());
	}
	if (record->type == PERF_RECORD_AUX)
		sampling->trace_stopped |= record->aux_flags & PERF_AUX_FLAG_TRUNCATED;
	if (record->type == PERF_RECORD_CGROUP)
		scope_notice(&sampling->scope, record->cgroup.id);
	if (sampling->sites.books)
		sample_sites_follow(&sampling->sites, ring, record);
	newborn_follow(&sampling->newborn, record);
	machine_follow(sampling->host.machine, record);
	if (engine && engine->ops->follow && record->bytes)
		engine->ops->follow(engine, record);
}

/* The counts are read first, so that in mid-run no sample is taken for lost that is only on its way. */
static struct error *drain(struct sampling *sampling, bool last)
{
	u64 now = clock_now();

	if (last || now >= sampling->next_bookkeeping) {
		u64 cpu_before = clock_read(CLOCK_THREAD_CPUTIME_ID);

		sample_sites_read(&sampling->sites);
		sampling->next_bookkeeping =
			now + BOOKKEEPING_SHARE * (clock_read(CLOCK_THREAD_CPUTIME_ID) - cpu_before);
	}
	ring_set_read(&sampling->rings);
	if (MOVE_LEAVING(sampling->side_band_overflowed, false) || last)
		add_lost_side_band(sampling, side_band_take_lost(&sampling->side_band));
	TRY(sampling->engine->ops->drain(sampling->engine, last));
	sampler_submit(&sampling->host, sample_sites_take_books(&sampling->sites));
	return NULL;
}

static struct error *on_drain_timer(void *context)
{
	struct sampling *sampling = context;
	u64 now = clock_now();

	if (sampling->sites.enabled)
		TRY(drain(sampling, false));
	machine_forget(sampling->host.machine, MOVE_LEAVING(sampling->last_drain, now));
	return NULL;
}

static void show_scope_to_engine(struct sampling *sampling)
{
	const struct scope *scope = &sampling->scope;
	struct sampler_host *host = &sampling->host;

	host->has_cgroups = scope->tree && !scope->by_event && scope->parts.items[0].cgroup;
	host->cgroups_v1 = scope->tree && scope->tree->v1;
	host->cgroups.count = 0;
	if (host->has_cgroups)
		vec_for_each(part, &scope->parts)
			vec_push(&host->cgroups, part->cgroup->id);
}

static struct error *on_read_timer(void *context)
{
	struct sampling *sampling = context;

	ring_set_read(&sampling->rings);
	tasks_take_roots(sampling->host.tasks);
	if (MOVE_LEAVING(sampling->trace_stopped, false) && sampling->sites.enabled)
		TRY(sample_sites_enable(&sampling->sites));
	if (!scope_update(&sampling->scope))
		return NULL;
	show_scope_to_engine(sampling);
	TRY(sample_sites_follow_scope(&sampling->sites));
	return on_drain_timer(sampling);
}

static struct error *on_hotplug(void *context, int cpu, bool online)
{
	struct sampling *sampling = context;

	if (!online)
		return NULL;
	ring_set_read(&sampling->rings);
	add_lost_side_band(sampling, side_band_take_lost(&sampling->side_band));
	TRY(error_unless(side_band_reopen_cpu(&sampling->side_band, cpu), ENODEV));
	/* Tasks may have run there before the event was back. */
	note_gap(sampling, clock_now(), 0);
	return error_unless(sample_sites_reopen_cpu(&sampling->sites, cpu), ENODEV);
}

static void close_engine(struct sampling *sampling)
{
	if (sampling->engine)
		sampling->engine->ops->close(sampling->engine);
	sampling->engine = NULL;
	sample_sites_close(&sampling->sites);
}

static struct error *open_engine(struct sampling *sampling, enum engine kind)
{
	struct sampler_host *host = &sampling->host;
	struct error *err = host->request->stream ? sample_stream_open(host, &sampling->engine)
			    : kind == ENGINE_BPF  ? sample_bpf_open(host, &sampling->engine)
						  : sample_perf_open(host, &sampling->engine);

	sampling->engine_kind = kind;
	sampling->sites = (struct sample_sites){ .engine = sampling->engine,
						 .rings = &sampling->rings,
						 .scope = &sampling->scope,
						 .support = sampling->side_band.support,
						 .newborn = &sampling->newborn };
	err = err ?: sample_sites_open(&sampling->sites);
	if (err)
		close_engine(sampling);
	return err;
}

/* A failure that both engines share, such as an unsupported event, is not BPF's, and gets no note. */
static struct error *choose_engine(struct sampling *sampling, enum engine asked)
{
	sampling->host.may_use_bpf = asked != ENGINE_PERF;
	if (asked == ENGINE_PERF || sampling->host.request->stream)
		return open_engine(sampling, ENGINE_PERF);
	AUTO(error_free) struct error *bpf_failure = open_engine(sampling, ENGINE_BPF);

	if (!bpf_failure || asked == ENGINE_BPF || sampling->host.request->options.keys.count)
		return MOVE(bpf_failure);
	if (sampling->host.request->off_cpu)
		return error_prefix(MOVE(bpf_failure), "--off-cpu needs the BPF engine");
	TRY(open_engine(sampling, ENGINE_PERF));
	return engine_fall_back(asked, MOVE(bpf_failure));
}

bool sampling_takes_kernel(const struct sampler_request *request)
{
	vec_for_each(event, &request->events->events)
		if (!event->parts.items[0].attr.exclude_kernel)
			return true;
	return request->off_cpu;
}

static struct error *follow_target(struct sampling *sampling)
{
	const struct target *target = sampling->host.request->target;

	sampling->side_band = (struct side_band){ .target = target,
						  .rings = &sampling->rings,
						  .support = side_band_probe(),
						  .options = &sampling->host.request->options };
	sampling->host.support = sampling->side_band.support;
	if (sampling->side_band.options->build_id_mmap && !sampling->host.support.build_ids)
		return error_remedy(error_new(ENOTSUP, "this kernel cannot put build-ids in mapping records"),
				    "Leave out --buildid-mmap, or use Linux 5.12 or later.");
	if (target->kind == TARGET_CPUS)
		sampling->hotplug = hotplug_watch(&sampling->host.loop, on_hotplug, sampling);
	if (target->kind == TARGET_CPUS && !sampling->host.machine->sees_all_tasks)
		log_note(
			"tasks outside this PID namespace are [outside], and their code has no names; to see "
			"them, give the container the host's (--pid host, or hostPID)");
	if (target->kind == TARGET_COMMAND)
		tasks_set_main(sampling->host.tasks, target->launch->pid);
	TRY(side_band_open(&sampling->side_band));
	sampling->newborn.target = target;
	newborn_watch(&sampling->newborn, &sampling->side_band);
	if (geteuid() && target->kind != TARGET_COMMAND && sampling->side_band.processes.count &&
	    proc_scan_is_denied(sampling->side_band.processes.items[0]))
		log_note(
			"the code of other users' running processes has no names; that takes CAP_SYS_PTRACE");
	TRY(scope_open(&sampling->scope, target, sampling->host.request->events->events.count));
	show_scope_to_engine(sampling);
	return NULL;
}

/* From CLOCK_MONOTONIC. The kernel's own clock starts with that one, so 0 is near if it cannot be read. */
static u64 offset_of(clockid_t clock)
{
	if (clock != PERF_CLOCK)
		return clock == CLOCK_MONOTONIC ? 0 : clock_read(clock) - clock_now();
	struct trace_clock ticks = aux_clock();

	return ticks.has_zero ? trace_clock_time(&ticks, aux_ticks()) - clock_now() : 0;
}

struct dsos *sampling_new_dsos(bool fill_cache)
{
	struct rlimit files;

	getrlimit(RLIMIT_NOFILE, &files);
	files.rlim_cur = files.rlim_max;
	setrlimit(RLIMIT_NOFILE, &files);
	return dsos_new(&(struct dsos_options){ .fill_cache = fill_cache,
						.open_limit = MIN(files.rlim_max / 4, FILES_TO_NAME) });
}

struct error *sampling_open(const struct sampler_request *request, enum engine engine, struct dsos *dsos,
			    struct sampling **out)
{
	AUTO(sampling_close) struct sampling *sampling = NEW(struct sampling);
	struct sampler_host *host = &sampling->host;

	*host = (struct sampler_host){ .request = request, .machine = machine_new(dsos, true) };
	host->tasks = host->machine->tasks;
	host->enabled = sampling->enabled = NEW_ARRAY(bool, request->events->events.count);
	clockid_t clock = sampling_clock(&request->options);

	host->clock_offset = offset_of(clock);
	sampling->rings = (struct ring_set){ &host->loop, on_record, sampling, clock,
					     .clock_offset = host->clock_offset };
	sampling->thread =
		(struct loop_thread){ .loop = &host->loop, .name = "tally-rings", .niceness = RING_NICENESS };
	TRY(engine_check_room_to_sample());
	TRY(batch_queue_open(&sampling->queue));
	TRY(loop_thread_open(&sampling->thread));
	TRY(follow_target(sampling));
	TRY(choose_engine(sampling, engine));
	log_verbose("using the %s engine", engine_names[sampling->engine_kind]);
	if (sampling_takes_kernel(request))
		kernel_start_reading(host->machine->kernel);
	error_free(event_open_reserve(FILES_TO_NAME));
	side_band_read_earlier(&sampling->side_band, host->tasks);
	TRY(newborn_adopt(&sampling->newborn));
	newborn_free(&sampling->newborn);
	bool is_prompt = sampling->engine->ops->sample || sampling->scope.tree ||
			 (request->keeps_code && sampling_takes_kernel(request));
	u64 read_period = is_prompt ? PROMPT_READ_PERIOD : LAZY_READ_PERIOD;

	loop_timer(&host->loop, read_period, read_period, on_read_timer, sampling);
	loop_timer(&host->loop, DRAIN_PERIOD, DRAIN_PERIOD, on_drain_timer, sampling);
	TRY(loop_thread_resume(&sampling->thread));
	*out = MOVE(sampling);
	return NULL;
}

void sampling_close(struct sampling *sampling)
{
	if (!sampling)
		return;
	loop_thread_close(&sampling->thread);
	batch_queue_close(&sampling->queue);
	close_engine(sampling);
	newborn_free(&sampling->newborn);
	hotplug_close(sampling->hotplug);
	side_band_close(&sampling->side_band);
	ring_set_close(&sampling->rings);
	scope_close(&sampling->scope);
	machine_free(sampling->host.machine);
	vec_free(&sampling->host.cgroups);
	loop_free(&sampling->host.loop);
	free(sampling->enabled);
	free(sampling);
}

enum engine sampling_engine(const struct sampling *sampling)
{
	return sampling->engine_kind;
}

struct perf_event_attr sampling_attr(const struct sampling *sampling, size_t event)
{
	return sample_shown_attr(&sampling->sites, &sampling->side_band, event);
}

struct profile *sampling_new_profile(const struct sampling *sampling)
{
	return sample_shown_profile(&sampling->sites, &sampling->side_band);
}

struct error *sampling_start(struct sampling *sampling, const bool *enabled)
{
	TRY(loop_thread_pause(&sampling->thread));
	memcpy(sampling->enabled, enabled, sampling->scope.event_count * sizeof(bool));
	if (sampling->engine->ops->start)
		TRY(sampling->engine->ops->start(sampling->engine));
	TRY(sample_sites_enable(&sampling->sites));
	return loop_thread_resume(&sampling->thread);
}

struct error *sampling_flush(struct sampling *sampling)
{
	TRY(loop_thread_pause(&sampling->thread));
	TRY(drain(sampling, false));
	return loop_thread_resume(&sampling->thread);
}

int sampling_ready_fd(const struct sampling *sampling)
{
	return sampling->queue.ready_fd;
}

int sampling_failed_fd(const struct sampling *sampling)
{
	return sampling->thread.failed_fd;
}

batch_list sampling_take(struct sampling *sampling)
{
	return batch_queue_take(&sampling->queue);
}

void sampling_collect(struct sampling *sampling, struct builder *builder)
{
	AUTO_VEC batch_list batches = sampling_take(sampling);

	builder_add(builder, &batches);
}

struct error *sampling_stop(struct sampling *sampling)
{
	struct error *failure = loop_thread_pause(&sampling->thread);

	sample_sites_disable(&sampling->sites);
	return error_first(failure, drain(sampling, true));
}

u64 sampling_lost_side_band(const struct sampling *sampling)
{
	return __atomic_load_n(&sampling->host.lost_side_band, __ATOMIC_RELAXED);
}
