#include "collect/prog_probes.h"

#include <bpf/bpf.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include "collect/count_layout.h"
#include "collect/engine.h"
#include "collect/features.h"
#include "collect/prog_events.h"

#include <prog_probe.skel.h>

#define NO_WORD UINT32_MAX

struct prog_probes {
	const struct counter_request *request;
	struct prog_empty empty; /* its own, since probes on it add to what the statistics see */
	struct prog_probe_bpf *skeleton;
	struct prog_config config;
	struct prog_events events;
	u32 *words;	  /* by event */
	bool *not_opened; /* by event */
	u32 cpus, totals_bytes;
	struct prog_cpu *states; /* mapped, by CPU */
	struct prog_probe *calibration;
	struct prog_overhead overheads[PROG_MAX_WORDS];
};

struct prog_probe {
	struct prog_probes *probes;
	int links; /* a socket with both in its queue */
	u32 exit_id;
	u64 missed, missed_taken;
	char *totals; /* mapped, by CPU */
	char *taken;  /* a copy of what has been taken of them */
};

DEFINE_AUTO(struct prog_probes, prog_probes_close)
DEFINE_AUTO(struct prog_probe, prog_probe_free)

static struct prog_totals *totals_of(const struct prog_probe *probe, const char *array, int cpu)
{
	return (void *)(array + (size_t)cpu * probe->probes->totals_bytes);
}

static void *map_array(int fd, size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	return memory == MAP_FAILED ? NULL : memory;
}

static u64 inspect(const struct prog_probes *probes, int fd, bool is_program)
{
	u64 arguments[] = { fd, is_program };
	LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = arguments, .ctx_size_in = sizeof(arguments));

	if (bpf_prog_test_run_opts(bpf_program__fd(probes->skeleton->progs.tally_inspect), &run))
		return 0;
	return probes->skeleton->bss->found;
}

/* The kernel ties a probe to its target when it is loaded, so each target gets a copy, with its own totals.
 */
static int load_copy(const struct prog_probes *probes, const struct bpf_program *original, int target,
		     u32 function, int totals)
{
	size_t count = bpf_program__insn_cnt(original);
	AUTO_FREE struct bpf_insn *code = mem_copy(bpf_program__insns(original), count * sizeof(*code));
	LIBBPF_OPTS(bpf_prog_load_opts, opts,
		    .expected_attach_type = bpf_program__expected_attach_type(original),
		    .attach_prog_fd = target, .attach_btf_id = function);

	for (struct bpf_insn *each = code; each < code + count; each++)
		if (each->code == (BPF_LD | BPF_DW | BPF_IMM) && each->src_reg == BPF_PSEUDO_MAP_FD &&
		    each->imm == bpf_map__fd(probes->skeleton->maps.totals))
			each->imm = totals;
	return bpf_prog_load(BPF_PROG_TYPE_TRACING, bpf_program__name(original), "Dual MIT/GPL", code, count,
			     &opts);
}

/* A descriptor that is on its way through a socket stays open without taking a place in the table. */
static int bundle(int first, int second)
{
	int ends[2], fds[] = { first, second };
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(fds))] = { 0 };
	struct msghdr message = { .msg_control = control, .msg_controllen = sizeof(control) };
	struct cmsghdr *header = CMSG_FIRSTHDR(&message);

	if (socketpair(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0, ends))
		return -errno;
	AUTO_CLOSE int sender = ends[0], receiver = ends[1];

	*header = (struct cmsghdr){ .cmsg_len = CMSG_LEN(sizeof(fds)),
				    .cmsg_level = SOL_SOCKET,
				    .cmsg_type = SCM_RIGHTS };
	memcpy(CMSG_DATA(header), fds, sizeof(fds));
	return sendmsg(sender, &message, 0) < 0 ? -errno : MOVE_FD(receiver);
}

/* Returns the links, or a negative errno value. */
static int attach_pair(struct prog_probe *probe, const struct prog *prog, int totals)
{
	const struct prog_probes *probes = probe->probes;
	const struct prog_probe_bpf *skeleton = probes->skeleton;
	AUTO_CLOSE int target = bpf_prog_get_fd_by_id(prog->id);
	AUTO_CLOSE int in = target < 0 ? target
				       : load_copy(probes, skeleton->progs.tally_probe_in, target,
						   prog->function, totals);
	AUTO_CLOSE int out =
		in < 0 ? in
		       : load_copy(probes, skeleton->progs.tally_probe_out, target, prog->function, totals);
	AUTO_CLOSE int out_link = out < 0 ? out : bpf_raw_tracepoint_open(NULL, out);
	AUTO_CLOSE int in_link = out_link < 0 ? out_link : bpf_raw_tracepoint_open(NULL, in);

	probe->exit_id = prog_id_of(out);
	return in_link < 0 ? in_link : bundle(in_link, out_link);
}

struct error *prog_probe_attach(struct prog_probes *probes, const struct prog *prog, struct prog_probe **out)
{
	if (!prog->function)
		return error_new(ENOENT, "it has no BTF");
	LIBBPF_OPTS(bpf_map_create_opts, opts, .map_flags = BPF_F_MMAPABLE);
	AUTO_CLOSE int totals = bpf_map_create(BPF_MAP_TYPE_ARRAY, "tally_totals", sizeof(u32),
					       probes->totals_bytes, probes->cpus, &opts);
	AUTO(prog_probe_free) struct prog_probe *probe = NEW(struct prog_probe);

	*probe = (struct prog_probe){ .probes = probes,
				      .links = -1,
				      .taken = mem_alloc(probes->cpus, probes->totals_bytes) };
	if (totals < 0 || !(probe->totals = map_array(totals, (size_t)probes->cpus * probes->totals_bytes)))
		return error_system(errno, "cannot make a map for its totals");
	for (u32 cpu = 0; cpu < probes->cpus; cpu++)
		totals_of(probe, probe->totals, (int)cpu)->salt = prog->id;
	probe->links = attach_pair(probe, prog, totals);
	if (probe->links < 0)
		return error_system(probe->links, "the kernel refuses fentry and fexit on it");
	*out = MOVE(probe);
	return NULL;
}

bool prog_probe_is_last_holder(const struct prog_probe *probe, int fd)
{
	/* One reference for each link, and one for `fd`. */
	return inspect(probe->probes, fd, true) == 3;
}

static void read_missed(struct prog_probe *probe)
{
	AUTO_CLOSE int fd = probe->links < 0 ? -1 : bpf_prog_get_fd_by_id(probe->exit_id);

	if (fd >= 0)
		probe->missed = prog_read_statistics(fd).misses;
}

void prog_probe_detach(struct prog_probe *probe)
{
	read_missed(probe);
	close_fd(&probe->links);
}

void prog_probe_free(struct prog_probe *probe)
{
	if (!probe)
		return;
	close_fd(&probe->links);
	if (probe->totals)
		munmap(probe->totals, (size_t)probe->probes->cpus * probe->probes->totals_bytes);
	free(probe->taken);
	free(probe);
}

u64 prog_probe_runs(const struct prog_probe *probe)
{
	u64 runs = 0;

	for (int cpu = 0; cpu < (int)probe->probes->cpus; cpu++)
		runs += totals_of(probe, probe->totals, cpu)->measured +
			totals_of(probe, probe->totals, cpu)->unpaired;
	return runs;
}

bool prog_probe_has_news(const struct prog_probe *probe, int cpu)
{
	const struct prog_totals *now = totals_of(probe, probe->totals, cpu),
				 *taken = totals_of(probe, probe->taken, cpu);

	return now->measured != taken->measured || now->unpaired != taken->unpaired;
}

/* The growth of a counter that the kernel is still writing to. */
#define TAKE(now, taken)                                                             \
	({                                                                           \
		__typeof__(taken) seen_ = __atomic_load_n(&(now), __ATOMIC_RELAXED); \
		(__typeof__(taken))(seen_ - MOVE_LEAVING(taken, seen_));             \
	})

void prog_probe_take(struct prog_probe *probe, int cpu, struct prog_sum *sum,
		     struct prog_histogram *histogram)
{
	struct prog_totals *now = totals_of(probe, probe->totals, cpu),
			   *taken = totals_of(probe, probe->taken, cpu);
	u64 measured = TAKE(now->measured, taken->measured);

	sum->measured += measured;
	sum->runs += measured + TAKE(now->unpaired, taken->unpaired);
	for (u32 word = 0; word < probe->probes->config.words; word++)
		sum->words[word] += TAKE(now->words[word], taken->words[word]);
	if (!histogram)
		return;
	u64 longest = __atomic_exchange_n(&now->longest_ns, 0, __ATOMIC_RELAXED);

	histogram->longest_ns = MAX(histogram->longest_ns, longest);
	for (u32 bucket = 0; bucket < PROG_BUCKETS; bucket++)
		histogram->buckets[bucket] += TAKE(now->buckets[bucket], taken->buckets[bucket]);
}

u64 prog_probe_take_missed(struct prog_probe *probe)
{
	read_missed(probe);
	return TAKE(probe->missed, probe->missed_taken);
}

void prog_probes_calibrate(struct prog_probes *probes)
{
	const struct event_list *list = probes->request->events;
	double sums[PROG_MAX_WORDS][PROG_BATCHES];

	for (size_t batch = 0; batch < PROG_BATCHES; batch++) {
		struct prog_sum sum = { 0 };

		prog_empty_run_batch(&probes->empty);
		for (int cpu = 0; cpu < (int)probes->cpus; cpu++)
			if (prog_probe_has_news(probes->calibration, cpu))
				prog_probe_take(probes->calibration, cpu, &sum, NULL);
		for (u32 word = 0; word < probes->config.words; word++)
			sums[word][batch] = (double)sum.words[word];
	}
	for (u32 word = 0; word < probes->config.words; word++)
		probes->overheads[word] = prog_overhead_of(sums[word], word == PROG_WORD_TIME);
	/* Every program has the empty one's prologue and epilogue, which are its own and no cost of the
	 * probes. */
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
	}
	probes->config.words = next;
	if (next > PROG_MAX_WORDS)
		return error_new(E2BIG, "probes read at most %d events", PROG_MAX_WORDS - PROG_FIXED_WORDS);
	return NULL;
}

static struct error *bind_cpu(void *context, int cpu, const struct event_set *set)
{
	struct prog_probes *probes = context;
	int array = bpf_map__fd(probes->skeleton->maps.hardware_events);

	vec_for_each(open, &set->events) {
		u32 word = probes->words[open->event], index = cpu * PROG_MAX_WORDS + word;

		if (word < probes->config.software_end)
			probes->states[cpu].events[word] =
				open->fd < 0 ? 0 : inspect(probes, open->fd, false);
		else if (open->fd >= 0 && bpf_map_update_elem(array, &index, &open->fd, BPF_ANY))
			return engine_bpf_error(errno, "hand a counter to the probes");
	}
	return NULL;
}

/* The originals are loaded against the empty program, and never attached. */
static struct error *load(struct prog_probes *probes)
{
	struct prog_probe_bpf *skeleton = probes->skeleton = prog_probe_bpf__open();
	const struct bpf_program *empty = probes->empty.program;

	if (!skeleton)
		return engine_bpf_error(errno, "open the probes");
	skeleton->rodata->config = probes->config;
	bpf_map__set_value_size(skeleton->maps.cpus, sizeof(struct prog_cpu));
	bpf_map__set_max_entries(skeleton->maps.cpus, probes->cpus);
	bpf_map__set_value_size(skeleton->maps.totals, probes->totals_bytes);
	bpf_map__set_max_entries(skeleton->maps.hardware_events, probes->cpus * PROG_MAX_WORDS);
	bpf_program__set_attach_target(skeleton->progs.tally_probe_in, bpf_program__fd(empty),
				       bpf_program__name(empty));
	bpf_program__set_attach_target(skeleton->progs.tally_probe_out, bpf_program__fd(empty),
				       bpf_program__name(empty));
	if (prog_probe_bpf__load(skeleton))
		return engine_bpf_error(errno, "load the probes");
	probes->states = map_array(bpf_map__fd(skeleton->maps.cpus), probes->cpus * sizeof(struct prog_cpu));
	skeleton->links.tally_probe_pause = bpf_program__attach(skeleton->progs.tally_probe_pause);
	if (!probes->states || !skeleton->links.tally_probe_pause)
		return engine_bpf_error(errno, "attach the probes");
	return NULL;
}

struct error *prog_probes_open(const struct counter_request *request, const enum count_state *states,
			       struct prog_probes **out)
{
	AUTO(prog_probes_close) struct prog_probes *probes = NEW(struct prog_probes);
	AUTO_PROG struct prog target = { 0 };

	TRY(feature_error(FEATURE_FENTRY));
	probes->request = request;
	probes->cpus = libbpf_num_possible_cpus();
	probes->config.histogram = request->programs->histogram;
	probes->totals_bytes =
		probes->config.histogram ? sizeof(struct prog_totals) : offsetof(struct prog_totals, buckets);
	TRY(assign_words(probes, states));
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
	prog_describe(prog_id_of(bpf_program__fd(probes->empty.program)), &target);
	TRY(prog_probe_attach(probes, &target, &probes->calibration));
	*out = MOVE(probes);
	return NULL;
}

void prog_probes_close(struct prog_probes *probes)
{
	if (!probes)
		return;
	prog_probe_free(probes->calibration);
	if (probes->states)
		munmap(probes->states, probes->cpus * sizeof(struct prog_cpu));
	prog_probe_bpf__destroy(probes->skeleton);
	prog_empty_close(&probes->empty);
	prog_events_close(&probes->events);
	free(probes->words);
	free(probes->not_opened);
	free(probes);
}
