/* The BPF sampling engine: reads the programs' messages, and swaps and drains their tables. */
#include <bpf/libbpf.h>
#include <sys/ioctl.h>

#include "base/log.h"
#include "base/text.h"
#include "collect/engine.h"
#include "collect/sample_bpf_branches.h"
#include "collect/sample_bpf_hits.h"
#include "collect/sample_bpf_target.h"
#include "collect/sample_bpf_waits.h"
#include "records/branch.h"
#include "records/machine.h"
#include "sym/kernel.h"

#include <sample.skel.h>

enum {
	THRIFTY_FREQUENCY = 100
};

/* Our side of one of the kernel's two tables. */
struct table {
	struct batch *batch;
	struct map rows; /* by key: the event above the batch's row */
};

struct bpf_sampler {
	struct sampler base;
	struct sample_kernel kernel;
	struct sample_finisher finisher;
	struct sample_waits waits;
	struct sample_hits hits;
	struct table tables[2];
	struct sample_books *reported; /* by event */
	u64 messages, misses;
};

static struct bpf_sampler *engine_of(struct sampler *sampler)
{
	return CONTAINER_OF(sampler, struct bpf_sampler, base);
}

static void take_sample(struct bpf_sampler *engine, const struct sample_stack *stack, struct table *table)
{
	const struct sample_message *message = &stack->message;
	u32 row = sample_stack_row(&engine->finisher, stack, message->time, engine->hits.labels,
				   sample_hits_label(&engine->hits, message), table->batch);

	batch_count(table->batch, row, message->event, 1, message->period, message->time);
	if (message->key)
		map_insert(&table->rows, message->key)->number = (u64)message->event << 32 | row;
}

static void take_stack(struct bpf_sampler *engine, const struct sample_stack *sent, struct table *table)
{
	const struct sample_stack *stack = sample_stack_finish_sent(&engine->finisher, sent);

	if (sent->message.kind == MESSAGE_WAIT_STACK)
		sample_waits_remember(&engine->waits, stack);
	else if (sent->message.kind == MESSAGE_BRANCHES)
		sample_branches_take(&engine->finisher, &sent->message, table->batch, &table->rows);
	else
		take_sample(engine, stack, table);
}

static void take_message(void *context, const void *bytes, size_t size)
{
	struct bpf_sampler *engine = context;
	const struct sample_message *message = bytes;
	struct table *table = &engine->tables[message->table];

	engine->messages++;
	engine->misses += message->missed;
	if (message->kind == MESSAGE_PIECE)
		sample_stack_keep_piece(&engine->finisher, bytes);
	else if (message->kind == MESSAGE_VALUES)
		sample_hits_remember(&engine->hits, message, size);
	else if (message->kind == MESSAGE_WAIT)
		sample_waits_add_message(&engine->waits, message, table->batch);
	else
		take_stack(engine, bytes, table);
}

static void add_books(struct bpf_sampler *engine, struct batch *batch)
{
	const struct sample_kernel *kernel = &engine->kernel;
	size_t events = kernel->settings.event_count;

	for (size_t event = 0; event < events; event++) {
		struct sample_books *reported = &engine->reported[event], total = {};

		for (size_t at = event; at < kernel->books.count; at += events) {
			total.ring_full += kernel->books.items[at].ring_full;
			total.outside += kernel->books.items[at].outside;
			total.outside_period += kernel->books.items[at].outside_period;
		}
		if (total.ring_full != reported->ring_full)
			batch_lose(batch, event, LOSS_RING_FULL, total.ring_full - reported->ring_full);
		if (total.outside != reported->outside)
			batch_skip(batch, event, total.outside - reported->outside,
				   total.outside_period - reported->outside_period);
		*reported = total;
	}
	sample_waits_add_losses(&engine->waits, batch);
	sample_hits_add_losses(&engine->hits, batch);
}

static void add_row(struct bpf_sampler *engine, struct table *table, const struct sample_row *row)
{
	const struct map_entry *known = map_find(&table->rows, row->key);

	if (known && known->number & BRANCH_ROW)
		branch_count_more(table->batch, (u32)known->number, row->samples, row->last_time);
	else if (known)
		batch_count(table->batch, (u32)known->number, known->number >> 32, row->samples, row->period,
			    row->last_time);
	else
		sample_waits_add(&engine->waits, row, table->batch);
}

/* Turns the programs to the other table, and returns all that went to this one. */
static struct batch *swap_tables(struct bpf_sampler *engine)
{
	struct sample_kernel *kernel = &engine->kernel;
	u32 index = kernel->skeleton->bss->current_table;
	size_t size = kernel->rows.count / 2;
	struct sample_row *rows = kernel->rows.items + index * size;
	struct table *table = &engine->tables[index];

	__atomic_store_n(&kernel->skeleton->bss->current_table, !index, __ATOMIC_RELEASE);
	sample_kernel_settle(kernel);
	/* Again, because this table's last message may lie behind an unfinished one for the other. */
	sample_kernel_settle(kernel);
	sample_kernel_read_ring(&engine->kernel);
	for (struct sample_row *row = rows; row < rows + size; row++) {
		if (row->samples)
			add_row(engine, table, row);
		if (row->key)
			*row = (struct sample_row){};
	}
	add_books(engine, table->batch);
	sample_waits_forget_spent(&engine->waits);
	map_free(&table->rows);
	return MOVE_LEAVING(table->batch, batch_new());
}

static struct error *on_ring(void *context)
{
	struct bpf_sampler *engine = context;
	const struct table *table = &engine->tables[engine->kernel.skeleton->bss->current_table];

	sample_kernel_read_ring(&engine->kernel);
	if (table->rows.count > engine->kernel.settings.row_mask / 2)
		sampler_submit(engine->base.host, swap_tables(engine));
	return NULL;
}

static void shape(struct sampler *sampler, size_t event, struct perf_event_attr *attr)
{
	const struct sampler_request *request = sampler->host->request;

	attr->sig_data = event;
	if (!attr->precise_ip && !request->events->events.items[event].most_precise)
		return;
	/* PEBS would otherwise batch samples, past the program. */
	attr->wakeup_events = 1;
	/* The kernel demands it of a precise event whose program reads stacks. */
	if (request->options.call_graph != CALL_GRAPH_NONE)
		attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
}

/* Not by a link, which would be a second descriptor for each event. The program goes when the event does. */
static struct error *attach(struct sampler *sampler, size_t event, int fd)
{
	const struct bpf_program *program = sample_kernel_program(&engine_of(sampler)->kernel);

	if (ioctl(fd, PERF_EVENT_IOC_SET_BPF, bpf_program__fd(program)) != 0)
		return engine_bpf_error(errno, "attach the sampling program");
	return NULL;
}

static struct error *end_waits(struct bpf_sampler *engine)
{
	struct error *err = sample_waits_stop(&engine->waits);
	struct batch *batch = swap_tables(engine);

	sample_waits_add_open(&engine->waits, batch);
	sampler_submit(engine->base.host, batch);
	return err;
}

/* Waits are timed while any event is enabled. */
static struct error *start(struct sampler *sampler)
{
	struct bpf_sampler *engine = engine_of(sampler);
	const struct sampler_host *host = sampler->host;
	bool wanted = memchr(host->enabled, true, host->request->events->events.count);

	TRY(sample_target_choose_cgroups(&engine->kernel, sampler->host));
	sample_hits_switch(&engine->hits, host->enabled);
	if (!engine->kernel.settings.waits ||
	    wanted == (engine->kernel.skeleton->bss->wait_phase == WAITS_TIMED))
		return NULL;
	if (wanted)
		return sample_waits_start(&engine->waits);
	return end_waits(engine) ?: sample_waits_forget_open(&engine->waits);
}

static struct error *drain(struct sampler *sampler, bool last)
{
	struct bpf_sampler *engine = engine_of(sampler);
	struct error *err;

	if (last)
		sample_hits_switch(&engine->hits, NULL);
	if (last && engine->kernel.settings.waits) {
		err = end_waits(engine);
	} else {
		sampler_submit(sampler->host, swap_tables(engine));
		err = sample_target_choose_cgroups(&engine->kernel, sampler->host)
			      ?: sample_waits_retire_stacks(&engine->waits);
	}
	if (last)
		log_verbose(
			"%llu messages left the kernel, %llu of them for a miss; %zu unwind rules are cached",
			engine->messages, engine->misses, engine->finisher.cache.used_entries);
	return err;
}

static const strvec *labels_of(struct sampler *sampler, size_t event)
{
	return sampler->keyed ? &engine_of(sampler)->hits.events.items[event].labels : NULL;
}

static void close_sampler(struct sampler *sampler)
{
	struct bpf_sampler *engine = engine_of(sampler);

	loop_forget(&sampler->host->loop, on_ring, engine);
	for (size_t i = 0; i < ARRAY_SIZE(engine->tables); i++) {
		batch_free(engine->tables[i].batch);
		map_free(&engine->tables[i].rows);
	}
	sample_hits_free(&engine->hits);
	sample_waits_free(&engine->waits);
	sample_finisher_free(&engine->finisher);
	sample_kernel_close(&engine->kernel);
	free(engine->reported);
	free(engine);
}

static const struct sampler_ops ops = {
	.filters_cgroups = true,
	.shape = shape,
	.attach = attach,
	.start = start,
	.labels = labels_of,
	.drain = drain,
	.close = close_sampler,
};

static struct error *check_events(const struct event_list *list)
{
	vec_for_each(event, &list->events) {
		const struct event_part *part = &event->parts.items[0];

		if (text_equal(part->pmu, "kprobe") || text_equal(part->pmu, "uprobe"))
			return error_new(EOPNOTSUPP,
					 "the BPF engine cannot sample %s, which is a trace event",
					 event->name);
	}
	return NULL;
}

static struct error *open_engine(struct bpf_sampler *engine)
{
	struct sampler_host *host = engine->base.host;

	TRY(check_events(host->request->events));
	if (host->request->options.keys.count)
		TRY(sample_hits_plan(&engine->hits));
	engine->base.keyed = engine->hits.is_keyed;
	TRY(sample_kernel_load(&engine->kernel, host, engine->hits.tests.count));
	kernel_look_up_with(host->machine->kernel,
			    bpf_program__fd(engine->kernel.skeleton->progs.tally_symbol));
	engine->reported = NEW_ARRAY(struct sample_books, engine->kernel.settings.event_count);
	loop_watch(&host->loop, engine->kernel.ring_fd, on_ring, engine);
	if (engine->kernel.settings.waits || engine->kernel.settings.hits)
		TRY(sample_target_follow(&engine->kernel, host->request->target));
	return engine->kernel.settings.hits ? sample_hits_attach(&engine->hits, &engine->kernel) : NULL;
}

struct error *sample_bpf_open(struct sampler_host *host, struct sampler **out)
{
	struct bpf_sampler *engine = NEW(struct bpf_sampler);
	u64 frequency = host->request->options.frequency;

	engine->base = (struct sampler){ .ops = &ops, .host = host };
	engine->kernel = (struct sample_kernel){ .take = take_message, .context = engine };
	engine->finisher.host = host;
	engine->finisher.cache =
		(struct sample_cache){ .kernel = &engine->kernel,
				       .unwinder = host->machine->unwinder,
				       .is_thrifty = frequency && frequency < THRIFTY_FREQUENCY };
	engine->hits.host = host;
	engine->waits.finisher = &engine->finisher;
	for (size_t i = 0; i < ARRAY_SIZE(engine->tables); i++)
		engine->tables[i].batch = batch_new();

	struct error *err = open_engine(engine);

	if (err)
		close_sampler(&engine->base);
	else
		*out = &engine->base;
	return err;
}
