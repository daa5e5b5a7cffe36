#include "records/data_names.h"

#include "base/text.h"
#include "sym/demangle.h"
#include "sym/kernel.h"
#include "sym/variables.h"

#define UNKNOWN_OBJECT "[unknown]"

struct data_names {
	struct machine *machine;
	struct tasks *tasks; /* to which every mapping is given as if it were code */
	struct variables variables;
	struct map readable; /* from the address of a variable's name to its demangled form */
	u64 kernel_start, kernel_end;
};

struct data_names *data_names_new(struct machine *machine)
{
	struct data_names *names = NEW(struct data_names);

	*names = (struct data_names){ .machine = machine, .tasks = tasks_new(machine->dsos, false) };
	return names;
}

void data_names_free(struct data_names *names)
{
	if (!names)
		return;
	map_for_each(entry, &names->readable)
		free(entry->pointer);
	map_free(&names->readable);
	variables_free(&names->variables);
	tasks_free(names->tasks);
	free(names);
}

void data_names_follow(struct data_names *names, const struct record *record, u64 time)
{
	struct record as_code = *record;

	as_code.time = time;
	if (record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_MMAP2) {
		if (text_after(record->mmap.path, KERNEL_OBJECT)) {
			names->kernel_start = record->mmap.start;
			names->kernel_end = record->mmap.start + record->mmap.length;
		}
		as_code.mmap.executable = !dso_path_is_jitdump(record->mmap.path);
	}
	tasks_follow(names->tasks, &as_code);
	tasks_forget(names->tasks, time > TASKS_AFTERLIFE ? time - TASKS_AFTERLIFE : 0);
}

/* A file's data lie next to its code, so only the code on either side of the address can be that file's. */
static const struct mapping *find_in_files(struct data_names *names, struct process *process, u64 address,
					   struct variable *out)
{
	size_t next = process_first_past(process, address);

	for (size_t i = next ? next - 1 : 0; i <= next && i < process->mappings.count; i++) {
		struct mapping *code = &process->mappings.items[i];

		if (!code->image->anonymous &&
		    variables_find(&names->variables,
				   &(struct code_mapping){ process_dso(process, code), code->start, code->end,
							   code->offset },
				   address, out))
			return code;
	}
	return NULL;
}

static const char *readable_name(struct data_names *names, const char *name)
{
	struct map_entry *entry = map_insert(&names->readable, (uintptr_t)name);

	return entry->pointer = entry->pointer ?: demangle(name) ?: mem_string(name);
}

struct data_place data_names_locate(struct data_names *names, s32 pid, u64 time, u64 address)
{
	struct process *with_code = tasks_process(names->machine->tasks, pid, time),
		       *with_data = tasks_process(names->tasks, pid, time);
	struct variable variable = { 0 };
	const struct mapping *mapping =
		with_code ? find_in_files(names, with_code, address, &variable) : NULL;

	if (!mapping && with_data)
		mapping = process_mapping(with_data, address, time);
	return (struct data_place){ .variable = variable.name ? readable_name(names, variable.name) : NULL,
				    .offset = variable.offset,
				    .path = mapping ? mapping->image->path : UNKNOWN_OBJECT,
				    .is_code = with_code && process_mapping(with_code, address, time) };
}

const char *data_names_find(struct data_names *names, s32 pid, u64 time, u64 address, struct strbuf *symbol)
{
	if ((s64)address < 0) {
		strbuf_format(symbol, "[k] 0x%016llx", address);
		return address >= names->kernel_start && address < names->kernel_end ? KERNEL_OBJECT
										     : UNKNOWN_OBJECT;
	}
	struct data_place place = data_names_locate(names, pid, time, address);

	if (place.variable)
		strbuf_format(symbol, "[.] %s+0x%llx", place.variable, place.offset);
	else
		strbuf_format(symbol, "[.] 0x%016llx", address);
	return basename(place.path);
}
