#include "collect/prog_probe.h"

#include <bpf/bpf.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include "collect/engine.h"

struct prog_probe {
	const struct prog_probe_model *model;
	int links; /* a socket with both in its queue */
	u32 exit_id;
	u64 missed, missed_taken;
	char *totals; /* mapped, by CPU */
	char *taken;  /* a copy of what has been taken of them */
};

DEFINE_AUTO(struct prog_probe, prog_probe_free)

static struct prog_totals *totals_of(const struct prog_probe *probe, const char *array, int cpu)
{
	return (void *)(array + (size_t)cpu * probe->model->totals_bytes);
}

/* The kernel ties a probe to its target on loading, so each target gets a copy, with its own totals. */
static int load_copy(const struct prog_probe_model *model, const struct bpf_program *original, int target,
		     u32 function, int totals)
{
	size_t count = bpf_program__insn_cnt(original);
	AUTO_FREE struct bpf_insn *code = mem_copy(bpf_program__insns(original), count * sizeof(*code));
	LIBBPF_OPTS(bpf_prog_load_opts, opts,
		    .expected_attach_type = bpf_program__expected_attach_type(original),
		    .attach_prog_fd = target, .attach_btf_id = function);

	for (struct bpf_insn *each = code; each < code + count; each++)
		if (each->code == (BPF_LD | BPF_DW) && each->src_reg == BPF_PSEUDO_MAP_FD &&
		    each->imm == model->totals)
			each->imm = totals;
	return bpf_prog_load(BPF_PROG_TYPE_TRACING, bpf_program__name(original), ENGINE_LICENCE, code, count,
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
	const struct prog_probe_model *model = probe->model;
	AUTO_CLOSE int target = bpf_prog_get_fd_by_id(prog->id);
	AUTO_CLOSE int in = target < 0 ? target : load_copy(model, model->in, target, prog->function, totals);
	AUTO_CLOSE int out = in < 0 ? in : load_copy(model, model->out, target, prog->function, totals);
	AUTO_CLOSE int out_link = out < 0 ? out : bpf_raw_tracepoint_open(NULL, out);
	AUTO_CLOSE int in_link = out_link < 0 ? out_link : bpf_raw_tracepoint_open(NULL, in);

	probe->exit_id = prog_id_of(out);
	return in_link < 0 ? in_link : bundle(in_link, out_link);
}

struct error *prog_probe_attach(const struct prog_probe_model *model, const struct prog *prog,
				struct prog_probe **out)
{
	if (!prog->function)
		return error_new(ENOENT, "it has no BTF");
	LIBBPF_OPTS(bpf_map_create_opts, opts, .map_flags = BPF_F_MMAPABLE);
	AUTO_CLOSE int totals = bpf_map_create(BPF_MAP_TYPE_ARRAY, "tally_totals", sizeof(u32),
					       model->totals_bytes, model->cpus, &opts);
	AUTO(prog_probe_free) struct prog_probe *probe = NEW(struct prog_probe);

	*probe = (struct prog_probe){ .model = model,
				      .links = -1,
				      .taken = mem_alloc(model->cpus, model->totals_bytes) };
	if (totals < 0 ||
	    !(probe->totals = engine_map_array(totals, (size_t)model->cpus * model->totals_bytes)))
		return error_system(errno, "cannot make a map for its totals");
	probe->links = attach_pair(probe, prog, totals);
	if (probe->links < 0)
		return error_system(probe->links, "the kernel refuses fentry and fexit on it");
	*out = MOVE(probe);
	return NULL;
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
		munmap(probe->totals, (size_t)probe->model->cpus * probe->model->totals_bytes);
	free(probe->taken);
	free(probe);
}

u64 prog_probe_runs(const struct prog_probe *probe)
{
	u64 runs = 0;

	for (int cpu = 0; cpu < (int)probe->model->cpus; cpu++)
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
	if (!prog_probe_has_news(probe, cpu))
		return;
	struct prog_totals *now = totals_of(probe, probe->totals, cpu),
			   *taken = totals_of(probe, probe->taken, cpu);
	u64 measured = TAKE(now->measured, taken->measured);

	sum->measured += measured;
	sum->runs += measured + TAKE(now->unpaired, taken->unpaired);
	for (u32 word = 0; word < probe->model->words; word++)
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
