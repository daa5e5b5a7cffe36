#include "collect/prog_probes.h"

#include <bpf/bpf.h>
#include <sys/mman.h>

#include "collect/count_layout.h"
#include "collect/engine.h"
#include "collect/features.h"
#include "collect/kernel_types.h"
#include "collect/prog_events.h"
#include "collect/prog_pointers.h"

#include <prog_probe.skel.h>

#define NO_WORD UINT32_MAX

struct prog_probes {
	const struct counter_request *request;
	struct prog_empty empty; /* its own, since probes on it add to what the statistics see */
	struct prog_probe_bpf *skeleton;
	struct prog_config config;
	struct prog_events events;
	struct prog_pointers pointers;
	u32 *words;	  /* by event */
	bool *not_opened; /* by event */
	struct prog_probe_model model;
	struct prog_cpu *states; /* mapped, by CPU */
	struct prog_probe *calibration;
	struct prog_overhead overheads[PROG_MAX_WORDS];
};

DEFINE_AUTO(struct prog_probes, prog_probes_close)

static u64 inspect(const struct prog_probes *probes, int fd, bool is_program)
{
	u64 arguments[] = { fd, is_program };

	if (!engine_run_program(probes->skeleton->progs.tally_inspect, arguments, ARRAY_SIZE(arguments)))
		return 0;
	return probes->skeleton->bss->found;
}

const struct prog_probe_model *prog_probes_model(const struct prog_probes *probes)
{
	return &probes->model;
}

bool prog_probes_hold_alone(const struct prog_probes *probes, int fd)
{
	/* One reference for each link, and one for `fd`. */
	return inspect(probes, fd, true) == 3;
}

void prog_probes_calibrate(struct prog_probes *probes)
{
	const struct event_list *list = probes->request->events;
	double sums[PROG_MAX_WORDS][PROG_BATCHES];

	for (size_t batch = 0; batch < PROG_BATCHES; batch++) {
		struct prog_sum sum = { 0 };

		prog_empty_run_batch(&probes->empty);
		for (int cpu = 0; cpu < (int)probes->model.cpus; cpu++)
			prog_probe_take(probes->calibration, cpu, &sum, NULL);
		for (u32 word = 0; word < probes->config.words; word++)
			sums[word][batch] = (double)sum.words[word];
	}
	for (u32 word = 0; word < probes->config.words; word++)
		probes->overheads[word] = prog_overhead_of(sums[word], word == PROG_WORD_TIME);
	/* Every program has the empty one's prologue and epilogue, which are no cost of the probes. */
	for (size_t event = 0; event < list->events.count; event++) {
		if (probes->words[event] == NO_WORD ||
		    !event_is_named(&list->events.items[event], "instructions"))
			continue;
		double *mean = &probes->overheads[probes->words[event]].mean;

		*mean -= MIN(*mean, prog_empty_instructions(&probes->empty));
	}
	probes->skeleton->bss->overhead_ns = (u64)probes->overheads[PROG_WORD_TIME].mean;
}

void prog_probes_begin_read(struct prog_probes *probes)
{
	prog_events_read(&probes->events);
}

bool prog_probes_column(const struct prog_probes *probes, size_t event, struct prog_column *out)
{
	u32 word = probes->words[event];

	if (word == NO_WORD)
		return false;
	*out = (struct prog_column){ word, probes->overheads[word],
				     probes->not_opened[event] ? 1 : probes->events.shares[event] };
	return true;
}

static struct error *assign_words(struct prog_probes *probes, const enum count_state *states)
{
	const struct event_list *list = probes->request->events;
	AUTO_VALUE(count_layout_free) struct count_layout layout = { 0 };
	u32 next = PROG_FIXED_WORDS;

	count_layout_choose(&layout, list);
	probes->words = NEW_ARRAY(u32, layout.events + 1);
	probes->not_opened = NEW_ARRAY(bool, layout.events + 1);
	for (size_t i = 0; i < layout.events; i++) {
		struct count_column column = layout.columns[i];
		bool is_fixed = column.kind == COLUMN_FIXED;

		if (list->events.items[i].tool == EVENT_TOOL_RUN_TIME ||
		    (is_fixed && column.word == COUNT_WORD_TIME))
			probes->words[i] = PROG_WORD_TIME;
		else if (is_fixed && column.word == COUNT_WORD_SWITCHES)
			probes->words[i] = PROG_WORD_SWITCHES;
		else if (event_is(&list->events.items[i], PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_MIGRATIONS))
			probes->words[i] = PROG_WORD_ZERO; /* a run cannot change CPU */
		else
			probes->words[i] = column.kind == COLUMN_SOFTWARE && states[i] == COUNT_MEASURED
						   ? next++
						   : NO_WORD;
	}
	probes->config.software_end = next;
	for (size_t i = 0; i < layout.events; i++) {
		if (layout.columns[i].kind == COLUMN_HARDWARE && states[i] == COUNT_MEASURED)
			probes->words[i] = next++;
		probes->not_opened[i] = probes->words[i] < PROG_FIXED_WORDS || probes->words[i] == NO_WORD;
		probes->config.timed |= probes->words[i] == PROG_WORD_TIME;
	}
	probes->config.words = next;
	if (next > PROG_MAX_WORDS)
		return error_new(E2BIG, "probes read at most %d events", PROG_MAX_WORDS - PROG_FIXED_WORDS);
	return NULL;
}

static struct error *bind_event(struct prog_probes *probes, int cpu, u32 word, int fd)
{
	u32 index = cpu * PROG_MAX_WORDS + word;

	if (word >= probes->config.software_end)
		return bpf_map_update_elem(bpf_map__fd(probes->skeleton->maps.hardware_events), &index, &fd,
					   BPF_ANY)
			       ? engine_bpf_error(errno, "hand a counter to the probes")
			       : NULL;
	u64 address = probes->states[cpu].events[word] = inspect(probes, fd, false);

	return probes->config.has_pointers
		       ? prog_pointers_keep(&probes->pointers, cpu, word - PROG_FIXED_WORDS, fd, address)
		       : NULL;
}

static struct error *bind_cpu(void *context, int cpu, const struct event_set *set)
{
	struct prog_probes *probes = context;

	vec_for_each(open, &set->events)
		if (open->fd >= 0)
			TRY(bind_event(probes, cpu, probes->words[open->event], open->fd));
	return NULL;
}

static bool use_pointers(struct prog_probes *probes)
{
	size_t events = probes->config.software_end - PROG_FIXED_WORDS;

	return events && events <= PROG_KEPT_EVENTS &&
	       prog_pointers_open(&probes->pointers, probes->model.cpus) &&
	       !bpf_map__reuse_fd(probes->skeleton->maps.kept_events, probes->pointers.map_fd);
}

/* The originals are loaded against the empty program, and never attached. */
static struct error *load(struct prog_probes *probes)
{
	AUTO_VALUE(kernel_types_close) struct kernel_types types;

	kernel_types_open(&types);
	struct prog_probe_bpf *skeleton = probes->skeleton = prog_probe_bpf__open_opts(&types.options);
	const struct bpf_program *empty = probes->empty.program;

	if (!skeleton)
		return engine_bpf_error(errno, "open the probes");
	TRY(kernel_types_link(&types, skeleton->obj));
	probes->config.event_type = types.event_type;
	probes->config.has_pointers = !types.event_type && use_pointers(probes);
	skeleton->rodata->config = probes->config;
	bpf_map__set_value_size(skeleton->maps.cpus, sizeof(struct prog_cpu));
	bpf_map__set_max_entries(skeleton->maps.cpus, probes->model.cpus);
	bpf_map__set_value_size(skeleton->maps.totals, probes->model.totals_bytes);
	bpf_map__set_max_entries(skeleton->maps.hardware_events, probes->model.cpus * PROG_MAX_WORDS);
	bpf_program__set_attach_target(skeleton->progs.tally_probe_in, bpf_program__fd(empty),
				       bpf_program__name(empty));
	bpf_program__set_attach_target(skeleton->progs.tally_probe_out, bpf_program__fd(empty),
				       bpf_program__name(empty));
	if (prog_probe_bpf__load(skeleton))
		return engine_bpf_error(errno, "load the probes");
	probes->model.in = skeleton->progs.tally_probe_in;
	probes->model.out = skeleton->progs.tally_probe_out;
	probes->model.totals = bpf_map__fd(skeleton->maps.totals);
	probes->model.words = probes->config.words;
	probes->states = engine_map_array(bpf_map__fd(skeleton->maps.cpus),
					  probes->model.cpus * sizeof(struct prog_cpu));
	skeleton->links.tally_probe_pause = bpf_program__attach(skeleton->progs.tally_probe_pause);
	if (!probes->states || !skeleton->links.tally_probe_pause)
		return engine_bpf_error(errno, "attach the probes");
	return NULL;
}

/* There is one for each target on each CPU, so it ends with the last cache line in use. */
static u32 totals_bytes(const struct prog_config *config)
{
	if (config->histogram)
		return sizeof(struct prog_totals);
	return roundup(offsetof(struct prog_totals, words) + config->words * sizeof(u64), 64);
}

struct error *prog_probes_open(const struct counter_request *request, const enum count_state *states,
			       struct prog_probes **out)
{
	AUTO(prog_probes_close) struct prog_probes *probes = NEW(struct prog_probes);
	AUTO_PROG struct prog target = { 0 };

	TRY(feature_error(FEATURE_FENTRY));
	probes->request = request;
	probes->model.cpus = libbpf_num_possible_cpus();
	probes->config.timed = probes->config.histogram = request->programs->histogram;
	TRY(assign_words(probes, states));
	probes->model.totals_bytes = totals_bytes(&probes->config);
	TRY(prog_empty_open(&probes->empty, "tally_empty", NULL));
	TRY(load(probes));
	probes->events = (struct prog_events){
		.request = request,
		.plan = { .events = request->events,
			  .end = request->events->events.count,
			  .skip = probes->not_opened,
			  .no_uncore = true },
		.bind = bind_cpu,
		.context = probes,
	};
	TRY(prog_events_open(&probes->events));
	prog_pointers_detach(&probes->pointers);
	prog_describe(prog_id_of(bpf_program__fd(probes->empty.program)), &target);
	TRY(prog_probe_attach(&probes->model, &target, &probes->calibration));
	*out = MOVE(probes);
	return NULL;
}

void prog_probes_close(struct prog_probes *probes)
{
	if (!probes)
		return;
	prog_probe_free(probes->calibration);
	if (probes->states)
		munmap(probes->states, probes->model.cpus * sizeof(struct prog_cpu));
	prog_probe_bpf__destroy(probes->skeleton);
	prog_pointers_close(&probes->pointers);
	prog_empty_close(&probes->empty);
	prog_events_close(&probes->events);
	free(probes->words);
	free(probes->not_opened);
	free(probes);
}
