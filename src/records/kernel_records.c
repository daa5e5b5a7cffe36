#include "records/kernel_records.h"

#include "base/file.h"
#include "sym/kernel.h"

struct maker {
	record_sink *sink;
	void *context;
	bool build_ids;
};

static void add_mapping(const struct maker *maker, struct record_mmap mmap, struct build_id id)
{
	mmap.executable = true;
	mmap.build_id = id.bytes;
	mmap.build_id_size = id.size;
	maker->sink(maker->context,
		    &(struct record){ .type = maker->build_ids ? PERF_RECORD_MMAP2 : PERF_RECORD_MMAP,
				      .misc = PERF_RECORD_MISC_KERNEL,
				      .pid = -1,
				      .mmap = mmap });
}

/* "NAME SIZE USERS DEPENDENTS STATE 0xADDRESS" */
static void add_module(const struct maker *maker, const char *line)
{
	int length = (int)strcspn(line, " ");
	AUTO_FREE char *path = mem_format("[%.*s]", length, line);
	struct record_mmap mmap = { .start = strtoull(strstr(line, " 0x") ?: "", NULL, 16),
				    .length = strtoull(line + length, NULL, 10),
				    .path = path };

	if (mmap.start)
		add_mapping(maker, mmap, (struct build_id){ 0 });
}

static void add_function(void *context, u64 address, u32 size, const char *name)
{
	const struct maker *maker = context;

	maker->sink(
		maker->context,
		&(struct record){ .type = PERF_RECORD_KSYMBOL,
				  .ksymbol = { address, size, PERF_RECORD_KSYMBOL_TYPE_BPF, false, name } });
}

void kernel_records_make(struct dso *kernel, bool build_ids, record_sink *sink, void *context)
{
	struct maker maker = { sink, context, build_ids };
	AUTO_FREE char *modules = file_read("/proc/modules");
	AUTO_STRVEC strvec lines = { 0 };
	u64 start, end;

	kernel_bounds(kernel, &start, &end);
	if (!start)
		return;
	/* The path ends in a symbol, whose address is the offset: so a reader can tell how far it moved. */
	add_mapping(&maker,
		    (struct record_mmap){ .start = start,
					  .length = end - start,
					  .offset = start,
					  .path = KERNEL_OBJECT "_stext" },
		    kernel_running_id());
	strvec_split(&lines, modules ?: "", "\n");
	vec_for_each(line, &lines)
		add_module(&maker, *line);
	kernel_list_code(kernel, add_function, &maker);
}
