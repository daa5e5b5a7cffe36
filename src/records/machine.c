#include "records/machine.h"

#include "sym/kernel.h"
#include "sym/recorded.h"
#include "target/proc.h"

struct machine *machine_new(struct dsos *dsos, bool live)
{
	struct machine *machine = NEW(struct machine);

	*machine = (struct machine){ .live = live,
				     .dsos = dsos,
				     .tasks = tasks_new(dsos, live),
				     .cgroups = cgroup_names_new(live),
				     .unwinder = unwinder_new(),
				     .arch = UNWIND_NATIVE,
				     .kernel = dsos_kernel(dsos),
				     .sees_all_tasks = !live || proc_in_initial_pid_namespace() };
	return machine;
}

void machine_free(struct machine *machine)
{
	if (!machine)
		return;
	unwinder_free(machine->unwinder);
	tasks_free(machine->tasks);
	cgroup_names_free(machine->cgroups);
	dso_release(machine->kernel);
	free(machine);
}

static void follow_ksymbol(struct machine *machine, const struct record *record)
{
	if (record->ksymbol.removed) {
		kernel_code_removed(machine->kernel, record->ksymbol.address, record->time);
		machine->kernel_generation++;
	} else {
		kernel_code_added(machine->kernel, record->ksymbol.address, record->ksymbol.length,
				  record->ksymbol.name, record->time);
	}
}

/* perf makes up mappings of the kernel and its modules. Those of guests are left out. */
static void follow_mmap(struct machine *machine, const struct record *record)
{
	const struct record_mmap *mmap = &record->mmap;
	u16 mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;

	if (mode == PERF_RECORD_MISC_KERNEL) {
		struct dso_mapping mapping = { .start = mmap->start,
					       .end = mmap->start + mmap->length,
					       .path = mmap->path,
					       .build_id =
						       build_id_from(mmap->build_id, mmap->build_id_size) };

		recorded_map_kernel(machine->dsos, &mapping, mmap->offset);
	} else if (mode != PERF_RECORD_MISC_GUEST_KERNEL) {
		if (!machine->live && mmap->executable && mmap->inode)
			recorded_add_inode(machine->dsos, mmap->path, mmap->inode);
		tasks_follow(machine->tasks, record);
	}
}

void machine_follow(struct machine *machine, const struct record *record)
{
	switch (record->type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		follow_mmap(machine, record);
		break;
	case PERF_RECORD_KSYMBOL:
		follow_ksymbol(machine, record);
		break;
	case PERF_RECORD_BPF_EVENT:
		if (machine->live && record->bpf.kind == PERF_BPF_EVENT_PROG_LOAD)
			kernel_bpf_loaded(machine->kernel, record->bpf.program);
		break;
	case PERF_RECORD_CGROUP:
		cgroup_names_add(machine->cgroups, record->cgroup.id, record->cgroup.path, record->time);
		break;
	default:
		tasks_follow(machine->tasks, record);
	}
}

void machine_forget(struct machine *machine, u64 time)
{
	tasks_forget(machine->tasks, time);
	cgroup_names_forget(machine->cgroups, time);
	unwinder_close_files(machine->unwinder);
	machine->forgotten = time;
}

void machine_comm(struct machine *machine, s32 pid, s32 tid, u64 time, char out[static COMM_SIZE])
{
	const char *name = tasks_comm(machine->tasks, pid, tid, time);

	if (name)
		memcpy(out, name, COMM_SIZE);
	else if (tid == 0)
		strncpy(out, machine->sees_all_tasks ? "swapper" : "[outside]", COMM_SIZE);
	else
		snprintf(out, COMM_SIZE, ":%d", tid);
}

struct moment {
	struct process *process;
	u64 time;
};

static bool locate(void *context, u64 address, struct unwind_code *out)
{
	const struct moment *moment = context;
	struct mapping *mapping =
		moment->process ? process_mapping(moment->process, address, moment->time) : NULL;

	if (!mapping)
		return false;
	*out = (struct unwind_code){ mapping->start, mapping->end, mapping->offset,
				     mapping->image->anonymous ? NULL
							       : process_dso(moment->process, mapping) };
	return true;
}

enum unwind_result machine_unwind(struct machine *machine, s32 pid, u64 time, struct unwind_request *request,
				  struct unwind_stack *out)
{
	struct moment moment = { tasks_process(machine->tasks, pid, time), time };

	if (moment.process && !request->frame.calling)
		tasks_leaf_mapping(machine->tasks, moment.process, request->frame.pc, time);
	request->locate = locate;
	request->context = &moment;
	enum unwind_result result = unwinder_walk(machine->unwinder, request, out);

	request->context = NULL;
	return result;
}
