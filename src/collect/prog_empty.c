#include "collect/prog_empty.h"

#include <bpf/bpf.h>
#include <prog_empty.skel.h>

#include "collect/engine.h"
#include "collect/prog_arch.h"
#include "target/prog.h"

struct error *prog_empty_open(struct prog_empty *empty, const char *name, const char *function)
{
	struct bpf_program *each;

	engine_prepare_libbpf();
	empty->skeleton = prog_empty_bpf__open();
	if (!empty->skeleton)
		return engine_bpf_error(errno, "open an empty program");
	empty->program = bpf_object__find_program_by_name(empty->skeleton->obj, name);
	bpf_object__for_each_program(each, empty->skeleton->obj)
		bpf_program__set_autoload(each, each == empty->program);
	if ((function && bpf_program__set_attach_target(empty->program, 0, function)) ||
	    prog_empty_bpf__load(empty->skeleton))
		return engine_bpf_error(errno, "load an empty program");
	return NULL;
}

void prog_empty_close(struct prog_empty *empty)
{
	prog_empty_bpf__destroy(MOVE(empty->skeleton));
}

void prog_empty_run_batch(const struct prog_empty *empty)
{
	char packet[64] = { 0 };
	LIBBPF_OPTS(bpf_test_run_opts, run, .data_in = packet, .data_size_in = sizeof(packet),
		    .repeat = PROG_BATCH_RUNS);

	bpf_prog_test_run_opts(bpf_program__fd(empty->program), &run);
}

static int compare_sums(const void *a, const void *b)
{
	return COMPARE(*(const double *)a, *(const double *)b);
}

struct prog_overhead prog_overhead_of(double sums[PROG_BATCHES], bool is_time)
{
	qsort(sums, PROG_BATCHES, sizeof(*sums), compare_sums);
	double mean = sums[PROG_BATCHES / 2] / PROG_BATCH_RUNS;
	double spread = (sums[PROG_BATCHES / 2 + 1] - sums[PROG_BATCHES / 2 - 1]) / PROG_BATCH_RUNS;

	/* Time also drifts with the CPU's speed, which batches in a row cannot show. */
	return (struct prog_overhead){ mean, MAX(spread, is_time ? mean / 4 : MIN(mean, 1)) };
}

struct prog_overhead prog_overhead_of_statistics(const struct prog_empty *empty)
{
	int fd = bpf_program__fd(empty->program);
	double sums[PROG_BATCHES];

	for (size_t i = 0; i < PROG_BATCHES; i++) {
		u64 before = prog_read_statistics(fd).time_ns;

		prog_empty_run_batch(empty);
		sums[i] = (double)(prog_read_statistics(fd).time_ns - before);
	}
	return prog_overhead_of(sums, true);
}

u32 prog_empty_instructions(const struct prog_empty *empty)
{
	u32 code[64] = { 0 };
	struct bpf_prog_info info = { .jited_prog_insns = (u64)code, .jited_prog_len = sizeof(code) };

	bpf_obj_get_info_by_fd(bpf_program__fd(empty->program), &info, &(u32){ sizeof(info) });
	return arch_instructions_to_return(code, ARRAY_SIZE(code));
}
