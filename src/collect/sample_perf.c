/* The perf engine for sampling: the kernel sends out each sample, and user space unwinds and adds it up. */
#include "collect/sampler.h"
#include "records/sample.h"

struct perf_sampler {
	struct sampler sampler;
	struct batch *batch;
};

static struct perf_sampler *engine_of(struct sampler *sampler)
{
	return CONTAINER_OF(sampler, struct perf_sampler, sampler);
}

static void shape(struct sampler *sampler, size_t event, struct perf_event_attr *attr)
{
	attr_add_sample_fields(attr, &sampler->host->request->options, unwind_perf_registers(UNWIND_NATIVE));
}

static void add_sample(struct sampler *sampler, const struct record *record)
{
	sample_add(engine_of(sampler)->batch, sampler->host->machine, record);
}

static struct error *drain(struct sampler *sampler, bool last)
{
	sampler_catch_up(sampler->host);
	sampler_submit(sampler->host, MOVE_LEAVING(engine_of(sampler)->batch, batch_new()));
	return NULL;
}

static void close_sampler(struct sampler *sampler)
{
	batch_free(engine_of(sampler)->batch);
	free(engine_of(sampler));
}

static const struct sampler_ops perf_sampler_ops = {
	.shape = shape,
	.sample = add_sample,
	.drain = drain,
	.close = close_sampler,
};

struct error *sample_perf_open(struct sampler_host *host, struct sampler **out)
{
	if (host->request->off_cpu)
		return error_new(ENOTSUP, "--off-cpu needs the BPF engine");
	struct perf_sampler *engine = NEW(struct perf_sampler);

	*engine = (struct perf_sampler){ { .ops = &perf_sampler_ops, .host = host }, batch_new() };
	*out = &engine->sampler;
	return NULL;
}
