#include "collect/sample_bpf_hits.h"

#include <bpf/bpf.h>
#include <sys/utsname.h>

#include "base/log.h"
#include "base/text.h"
#include "collect/engine.h"
#include "collect/event_open.h"
#include "model/sort_key.h"

#include <sample.skel.h>

/* A field named like one of tally's own keys gets its tracepoint's name before it, as `report` expects. */
static char *label_of(const struct trace_format *format, const char *key)
{
	bool is_taken = text_equal(sort_key_whole_name(key), key) || text_equal(key, "tid");

	return is_taken ? mem_format("%s.%s", format->event->name, key) : mem_string(key);
}

/* `found` is by key. */
static struct error *plan_keys(const struct sampling_options *options, const struct trace_format *format,
			       struct hit_plan *plan, strvec *labels, bool *found)
{
	for (size_t i = 0; i < options->keys.count; i++) {
		struct error *err =
			hit_field_find(format, options->keys.items[i], &plan->keys[plan->key_count]);

		if (err) {
			TRY(error_unless(err, ENOENT));
			continue;
		}
		plan->key_count++;
		vec_push(labels, label_of(format, options->keys.items[i]));
		found[i] = true;
	}
	return NULL;
}

/* The event stays disabled: the program is attached through it, and the kernel checks its filter. */
static struct error *plan_event(struct sample_hits *hits, const struct tracefs *tracefs, size_t index,
				bool *found)
{
	const struct sampler_request *request = hits->host->request;
	struct event *event = &request->events->events.items[index];
	struct perf_event_attr attr = event->parts.items[0].attr;
	struct keyed_event *keyed = &hits->events.items[index];
	struct hit_plan *plan = &hits->plans.items[index];
	AUTO_VALUE(trace_format_close) struct trace_format format = { 0 };

	if (attr.sample_period > 1 || request->options.period > 1 || attr.freq ||
	    (request->stream && request->options.frequency))
		return error_new(EINVAL, "in BPF every hit of %s counts, so it takes no period", event->name);
	attr.disabled = true;
	TRY(event_open(event, &attr, (struct event_site){ .cpu = -1, .group_fd = -1 }, &keyed->fd));
	TRY(trace_format_open(&format, tracefs, event));
	TRY(error_prefix(plan_keys(&request->options, &format, plan, &keyed->labels, found), "--key on %s",
			 event->name));
	return error_prefix(hit_filter_compile(&format, event->filter, plan, &hits->tests),
			    "the filter on %s", event->name);
}

static struct error *unknown_key(const struct sample_hits *hits, const struct tracefs *tracefs,
				 const char *key)
{
	const struct event_list *list = hits->host->request->events;
	const bool *first = memchr(hits->is_keyed, true, list->events.count);

	if (!first)
		return error_remedy(
			error_new(EINVAL, "--key adds up the hits of tracepoints, and -e names none"),
			"For example: -e sched:sched_switch --key next_comm");
	AUTO_FREE char *name =
		tracefs_name(tracefs, list->events.items[first - hits->is_keyed].parts.items[0].attr.config);
	AUTO_FREE char *fields = name ? tracefs_fields(tracefs, name) : NULL;
	struct error *err =
		error_new(EINVAL, "--key: none of the tracepoints has a field '%s' that BPF can read", key);

	return fields ? error_remedy(err, "The fields of %s are %s.", name, fields) : err;
}

struct error *sample_hits_plan(struct sample_hits *hits)
{
	const struct sampler_request *request = hits->host->request;
	const strvec *keys = &request->options.keys;
	size_t count = request->events->events.count;
	AUTO_VALUE(tracefs_close) struct tracefs tracefs = { 0 };
	bool found[HIT_KEY_LIMIT] = { false };

	if (keys->count > HIT_KEY_LIMIT)
		return error_new(E2BIG, "--key takes up to %d fields", HIT_KEY_LIMIT);
	if (keys->count && request->target->cgroups.count > 1 && count > 1)
		return error_new(ENOTSUP, "with --key, -G cannot give each event a cgroup of its own");
	hits->is_keyed = NEW_ARRAY(bool, count);
	(void)vec_extend(&hits->plans, count);
	TRY(tracefs_open(&tracefs));
	TRY(event_open_reserve(2 * count));
	for (size_t event = 0; event < count; event++) {
		vec_push(&hits->events, (struct keyed_event){ .fd = -1, .link_fd = -1 });
		hits->is_keyed[event] = event_is_tracepoint(&request->events->events.items[event]);
		if (hits->is_keyed[event])
			TRY(plan_event(hits, &tracefs, event, found));
	}
	for (size_t i = 0; i < keys->count; i++)
		if (!found[i])
			return unknown_key(hits, &tracefs, keys->items[i]);
	return NULL;
}

static struct error *cannot_attach(int code, const char *name)
{
	if (code == EEXIST)
		return error_new(EEXIST, "BPF takes each tracepoint once, and %s is named again", name);
	if (code == EINVAL)
		return error_remedy(error_new(EINVAL, "BPF cannot attach to %s", name),
				    "--key takes the kernel's own tracepoints, not kprobes or uprobes.");
	return engine_bpf_error(code, "attach to a tracepoint");
}

/* Nothing but its version shows whether a kernel counts them. */
static void note_uncounted_skips(void)
{
	struct utsname system;

	if (!uname(&system) && strverscmp(system.release, "6.7") < 0)
		log_note("before Linux 6.7, hits that come while another tracing program runs are skipped "
			 "uncounted");
}

struct error *sample_hits_attach(struct sample_hits *hits, struct sample_kernel *kernel)
{
	const struct event *events = hits->host->request->events->events.items;
	int program = bpf_program__fd(kernel->skeleton->progs.tally_hit);

	hits->kernel = kernel;
	for (size_t i = 0; i < hits->tests.count; i++)
		kernel->hit_tests.items[i] = hits->tests.items[i];
	for (size_t event = 0; event < hits->events.count; event++) {
		struct keyed_event *keyed = &hits->events.items[event];
		LIBBPF_OPTS(bpf_link_create_opts, options, .perf_event.bpf_cookie = event);

		kernel->hit_plans.items[event] = hits->plans.items[event];
		if (keyed->fd < 0)
			continue;
		keyed->link_fd = bpf_link_create(program, keyed->fd, BPF_PERF_EVENT, &options);
		if (keyed->link_fd < 0)
			return cannot_attach(errno, events[event].name);
	}
	note_uncounted_skips();
	return NULL;
}

void sample_hits_switch(struct sample_hits *hits, const bool *enabled)
{
	for (size_t event = 0; hits->kernel && event < hits->events.count; event++)
		__atomic_store_n(&hits->kernel->hit_plans.items[event].enabled, enabled && enabled[event],
				 __ATOMIC_RELEASE);
}

void sample_hits_free(struct sample_hits *hits)
{
	vec_for_each(event, &hits->events) {
		close_fd(&event->link_fd);
		close_fd(&event->fd);
		strvec_free(&event->labels);
	}
	map_for_each(entry, &hits->values)
		free(entry->pointer);
	map_free(&hits->values);
	vec_free(&hits->events);
	vec_free(&hits->plans);
	vec_free(&hits->tests);
	free(hits->is_keyed);
}

void sample_hits_remember(struct sample_hits *hits, const void *message, size_t size)
{
	struct map_entry *entry = map_insert(&hits->values, ((const struct sample_message *)message)->cpu);

	entry->pointer = entry->pointer ?: NEW(struct hit_values);
	memcpy(entry->pointer, message, size);
}

static void format_value(const struct hit_field *field, const u64 *words, char *out, size_t size)
{
	/* No count comes this high, and every address does. */
	const u64 least_address = 1ULL << 46;
	const char *text = (const char *)words;

	if (field->source >= HIT_FIRST_TEXT)
		snprintf(out, size, "%.*s%s", HIT_TEXT_SIZE - 1, text,
			 strlen(text) == HIT_TEXT_SIZE - 1 ? "..." : "");
	else if (field->source == HIT_SIGNED)
		snprintf(out, size, "%lld", (s64)*words);
	else
		snprintf(out, size, *words >= least_address ? "%#llx" : "%llu", *words);
}

size_t sample_hits_label(struct sample_hits *hits, const struct sample_message *message)
{
	const struct hit_values *values = map_get(&hits->values, message->cpu);

	if (!values)
		return 0;
	const struct hit_plan *plan = &hits->plans.items[message->event];
	const u64 *words = values->words;

	for (size_t i = 0; i < plan->key_count; words += hit_words(&plan->keys[i++])) {
		format_value(&plan->keys[i], words, hits->texts[i], sizeof(hits->texts[i]));
		hits->labels[i] = (struct batch_label){ hits->events.items[message->event].labels.items[i],
							.text = hits->texts[i] };
	}
	return plan->key_count;
}

/* The kernel counts skips for the whole program, so each event gets the share that it has of the runs. */
void sample_hits_add_losses(struct sample_hits *hits, struct batch *batch)
{
	const struct sample_kernel *kernel = hits->kernel;
	struct bpf_prog_info info = { 0 };
	u32 size = sizeof(info);
	u64 runs = 0;

	if (!kernel ||
	    bpf_obj_get_info_by_fd(bpf_program__fd(kernel->skeleton->progs.tally_hit), &info, &size))
		return;
	for (size_t at = 0; at < kernel->books.count; at++)
		runs += kernel->books.items[at].hits;
	for (size_t event = 0; runs && event < hits->events.count; event++) {
		u64 *reported = &hits->events.items[event].reported_skips, wanted = 0;

		for (size_t at = event; at < kernel->books.count; at += kernel->settings.event_count)
			wanted += kernel->books.items[at].wanted_hits;
		u64 skips = ((unsigned __int128)info.recursion_misses * wanted + runs / 2) / runs;

		if (skips > *reported)
			batch_lose(batch, event, LOSS_SKIPPED, skips - MOVE_LEAVING(*reported, skips));
	}
}
