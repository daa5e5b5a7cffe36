#include "collect/kernel_load.h"

#include <bpf/bpf.h>
#include <fcntl.h>
#include <sched.h>

#include "base/log.h"
#include "base/text.h"
#include "base/thread.h"
#include "base/vec.h"
#include "collect/engine.h"
#include "collect/kernel_prune.h"

enum {
	SHORT_INSTRUCTIONS = 20, /* up to here, a stand-in would save nothing */
	MOST_HELPERS = 2,
	LOG_BYTES = 16 << 20,
};

/* A program that libbpf has linked, and was about to load. */
struct held_program {
	struct bpf_program *program;
	struct bpf_prog_load_opts options;
	struct linked_program linked;
	struct bpf_link **link; /* the skeleton's, if it is to be attached */
	int result;
};

struct batch {
	VEC(struct held_program) held;
	struct frozen_map constants;
	size_t taken;
};

/* Set during kernel_load(), since libbpf gives its handlers no context. */
static _Thread_local struct batch *open_batch;

#define COPY_INTO(vec, source, number) memcpy(vec_extend(vec, number), source, (number)*vec_item_size(vec))

/* libbpf gets an empty program to load in its place. */
static int hold(struct bpf_program *program, struct bpf_prog_load_opts *options)
{
	struct bpf_insn stand_in[] = { { .code = BPF_ALU64 | BPF_MOV | BPF_K },
				       { .code = BPF_JMP | BPF_EXIT } };
	struct held_program *held = vec_extend(&open_batch->held, 1);

	*held = (struct held_program){ .program = program, .options = *options };
	COPY_INTO(&held->linked.code, bpf_program__insns(program), bpf_program__insn_cnt(program));
	COPY_INTO(&held->linked.functions, options->func_info, options->func_info_cnt);
	COPY_INTO(&held->linked.lines, options->line_info, options->line_info_cnt);
	options->func_info_cnt = options->line_info_cnt = 0;
	return bpf_program__set_insns(program, stand_in, ARRAY_SIZE(stand_in));
}

static int before_load(struct bpf_program *program, struct bpf_prog_load_opts *options, long cookie)
{
	if (bpf_program__type(program) == BPF_PROG_TYPE_TRACING) {
		options->attach_btf_id = MOVE_LEAVING(options->attach_prog_fd, 0);
		if (!options->attach_btf_id)
			return -ESRCH;
	}
	return open_batch && bpf_program__insn_cnt(program) > SHORT_INSTRUCTIONS ? hold(program, options) : 0;
}

static int attach(const struct bpf_program *program, long cookie, struct bpf_link **link)
{
	const char *tracepoint = text_after(bpf_program__section_name(program), "raw_tp/");

	if (tracepoint)
		*link = bpf_program__attach_raw_tracepoint(program, tracepoint);
	else if (bpf_program__expected_attach_type(program) == BPF_TRACE_ITER)
		*link = bpf_program__attach_iter(program, NULL);
	else
		*link = bpf_program__attach_trace(program);
	return *link ? 0 : -errno;
}

static void register_handlers(void)
{
	LIBBPF_OPTS(libbpf_prog_handler_opts, handler, .prog_prepare_load_fn = before_load);

	libbpf_register_prog_handler("raw_tp", BPF_PROG_TYPE_RAW_TRACEPOINT, 0, &handler);
	libbpf_register_prog_handler("perf_event", BPF_PROG_TYPE_PERF_EVENT, 0, &handler);
	libbpf_register_prog_handler("tracepoint", BPF_PROG_TYPE_TRACEPOINT, 0, &handler);
	handler.prog_attach_fn = attach;
	libbpf_register_prog_handler("raw_tp/", BPF_PROG_TYPE_RAW_TRACEPOINT, 0, &handler);
	libbpf_register_prog_handler("tp_btf/", BPF_PROG_TYPE_TRACING, BPF_TRACE_RAW_TP, &handler);
	libbpf_register_prog_handler("iter/", BPF_PROG_TYPE_TRACING, BPF_TRACE_ITER, &handler);
}

void kernel_load_prepare(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, register_handlers);
}

/*
 * libbpf cannot be told the id, and reads all the kernel's types to find it unless the program has another
 * for its target. So the id travels as that target, and before_load() puts it in its place.
 */
void kernel_load_set_hook(struct bpf_program *program, u32 id)
{
	bpf_program__set_attach_target(program, (int)id, NULL);
}

static int load_linked(const struct held_program *held, char *log)
{
	struct bpf_prog_load_opts options = held->options;

	options.func_info = held->linked.functions.items;
	options.func_info_cnt = held->linked.functions.count;
	options.line_info = held->linked.lines.items;
	options.line_info_cnt = held->linked.lines.count;
	options.log_buf = log;
	options.log_size = log ? LOG_BYTES : 0;
	return bpf_prog_load(bpf_program__type(held->program), bpf_program__name(held->program),
			     ENGINE_LICENCE, held->linked.code.items, held->linked.code.count, &options);
}

/* The stand-in's descriptor becomes the real program's. */
static int load_held(struct held_program *held, const struct frozen_map *constants)
{
	/* libbpf fills the log only if the load fails. */
	AUTO_FREE char *log = log_level >= LOG_DEBUG ? mem_alloc(1, LOG_BYTES) : NULL;

	kernel_prune(&held->linked, constants);
	AUTO_CLOSE int fd = load_linked(held, log);

	if (fd < 0 && log)
		fprintf(stderr, "the verifier, on %s:\n%s", bpf_program__name(held->program), log);
	if (fd < 0 || dup3(fd, bpf_program__fd(held->program), O_CLOEXEC) < 0)
		return fd < 0 ? fd : -errno;
	if (held->link)
		*held->link = bpf_program__attach(held->program);
	return 0;
}

static void *work_through(void *context)
{
	struct batch *batch = context;

	for (size_t next;
	     (next = __atomic_fetch_add(&batch->taken, 1, __ATOMIC_RELAXED)) < batch->held.count;)
		batch->held.items[next].result = load_held(&batch->held.items[next], &batch->constants);
	return NULL;
}

static int compare_longest_first(const void *a, const void *b)
{
	return COMPARE(((const struct held_program *)b)->linked.code.count,
		       ((const struct held_program *)a)->linked.code.count);
}

/* The scheduler may leave a new thread behind its maker for longer than the whole job takes. */
static void send_elsewhere(pthread_t thread, const cpu_set_t *allowed)
{
	cpu_set_t others = *allowed;

	CPU_CLR(sched_getcpu(), &others);
	pthread_setaffinity_np(thread, sizeof(others), &others);
	pthread_setaffinity_np(thread, sizeof(*allowed), allowed);
}

static void load_batch(struct batch *batch)
{
	pthread_t helpers[MOST_HELPERS];
	cpu_set_t allowed;
	size_t cpus = sched_getaffinity(0, sizeof(allowed), &allowed) ? 1 : CPU_COUNT(&allowed), started = 0;

	vec_sort(&batch->held, compare_longest_first);
	while (started < MOST_HELPERS && started + 1 < MIN(batch->held.count, cpus) &&
	       thread_start(&helpers[started], work_through, batch))
		send_elsewhere(helpers[started++], &allowed);
	work_through(batch);
	while (started)
		pthread_join(helpers[--started], NULL);
}

static void find_links(struct batch *batch, const struct bpf_object_skeleton *skeleton)
{
	vec_for_each(held, &batch->held)
		for (int i = 0; i < skeleton->prog_cnt; i++)
			if (*skeleton->progs[i].prog == held->program &&
			    bpf_program__autoattach(held->program))
				held->link = skeleton->progs[i].link;
}

int kernel_load(struct bpf_object_skeleton *skeleton, struct bpf_map *constants, bool attach_early)
{
	struct batch batch = { 0 };

	open_batch = &batch;
	int result = bpf_object__load_skeleton(skeleton);

	open_batch = NULL;
	if (attach_early)
		find_links(&batch, skeleton);
	if (!result) {
		batch.constants.fd = bpf_map__fd(constants);
		batch.constants.bytes = bpf_map__initial_value(constants, &batch.constants.size);
		load_batch(&batch);
	}
	vec_for_each(held, &batch.held) {
		result = result ?: held->result;
		linked_program_free(&held->linked);
	}
	vec_free(&batch.held);
	return result;
}
