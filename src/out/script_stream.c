/* `script` on a perf.data. */
#include "base/log.h"
#include "out/record_text.h"
#include "out/script_frames.h"
#include "out/script_page.h"
#include "records/data_names.h"
#include "records/last_calls.h"
#include "records/sample.h"
#include "store/tracing.h"

/* Each page costs a pass over the symbols of its files, so pages grow with the code and the output. */
enum {
	LEAST_PAGE = 1 << 20,
	PAGE_FOR_A_FRAME = 64,
	LARGEST_PAGE = 32 << 20,
	PAGE_SHARE = 48,
};

struct scripting {
	const struct script_style *style;
	struct replay *replay;
	struct script_page page;
	size_t written;

	struct script_frames frames; /* of the page */
	struct data_names *data;     /* NULL unless page faults have addresses */
	struct script_name data_name;

	VEC(u32) fields; /* by event */
	bool filters_labels;
	VEC(struct script_place) places;
	VEC(struct script_branch) branches;
	struct strbuf text;
};

static void scripting_free(struct scripting *script)
{
	script_page_free(&script->page);
	script_frames_free(&script->frames);
	vec_free(&script->fields);
	vec_free(&script->places);
	vec_free(&script->branches);
	strbuf_free(&script->text);
	data_names_free(script->data);
	replay_free(script->replay);
}

static void mend_last_calls(struct scripting *script)
{
	struct script_frames *frames = &script->frames;

	vec_for_each(hole, &script->page.holes) {
		if (!hole->is_kernel_caller ||
		    !last_calls_is_one(frames->namer.profile, frames->numbers.items[hole->frame],
				       frames->numbers.items[hole[-1].frame]))
			continue;
		const struct batch_sample call = { .time = frames->batch->first_times.items[hole->frame],
						   .kernel_frames = &(u64){ hole->address - 1 },
						   .kernel_depth = 1 };

		hole->frame = *batch_frames(frames->batch, script->replay->machine, &call);
		hole->is_return_address = true;
		if (hole->frame >= frames->numbers.count)
			script_frames_name(frames);
	}
}

static struct error *write_page(void *context)
{
	struct scripting *script = context;

	script_frames_name(&script->frames);
	mend_last_calls(script);
	script->written += script_page_size(&script->page);
	TRY(script_page_write(&script->page, script->frames.numbers.items));
	script_frames_trim(&script->frames);
	script->page.profile = script->frames.namer.profile;
	return NULL;
}

static struct error *add_entry(struct scripting *script, const struct script_entry *entry)
{
	size_t wanted =
		LEAST_PAGE + PAGE_FOR_A_FRAME * script->frames.numbers.count + script->written / PAGE_SHARE;
	size_t limit = script->frames.lookup.lines ? LARGEST_PAGE : MIN(wanted, LARGEST_PAGE);

	script_page_add(&script->page, entry);
	return script_page_size(&script->page) > limit ? write_page(script) : NULL;
}

static bool shows_chains(const struct scripting *script, const struct perf_event_attr *attr)
{
	return attr->sample_type & PERF_SAMPLE_CALLCHAIN && !script->style->hide_chains;
}

/* Call it before each entry: a pipe tells of its events as it goes. */
static struct error *choose_fields(struct scripting *script)
{
	const struct perfdata_header *header = &script->replay->file->header;
	u32 sampled = FIELD_TRACE; /* as in perf, that one is for whichever events have it */

	if (script->fields.count == header->events.count)
		return NULL;
	script->fields.count = 0;
	vec_for_each(event, &header->events) {
		u32 has = script_fields_sampled(&event->attr);

		vec_push(&script->fields, script_fields_of(&script->style->fields, event->attr.type, has,
							   shows_chains(script, &event->attr)));
		script->page.event_width = MAX(script->page.event_width, (long)strlen(event->name));
		sampled |= has;
	}
	u32 needed = script_fields_named(&script->style->fields) |
		     (script->style->filter.cgroups.count ? FIELD_CGROUP : 0);

	return script_fields_refuse(needed & ~sampled, true);
}

static struct script_entry start_entry(struct scripting *script, const struct record *record,
				       char comm[static COMM_SIZE])
{
	const struct perfdata_event *event = &script->replay->file->header.events.items[record->event];

	machine_comm(script->replay->machine, record->pid, record->tid, script->replay->now, comm);
	return (struct script_entry){ .fields = script->fields.items[record->event],
				      .comm = comm,
				      .event = event->name,
				      .pid = record->pid,
				      .tid = record->tid,
				      .cpu = record->cpu,
				      .time = record->time,
				      .has_chain = shows_chains(script, &event->attr) };
}

static bool passes_filter(struct scripting *script, const struct script_entry *entry)
{
	struct profile *profile = script->frames.namer.profile;

	if (!script->filters_labels)
		return true;
	struct label labels[] = { label_text(profile, LABEL_COMM, entry->comm),
				  label_number(LABEL_PID, entry->pid), label_number(LABEL_TID, entry->tid),
				  label_number(LABEL_CPU, entry->cpu),
				  label_text(profile, LABEL_CGROUP, entry->cgroup ?: "") };

	return filter_takes_labels(&script->style->filter, profile,
				   profile_labels(profile, labels, ARRAY_SIZE(labels)));
}

/* The batch's numbers for the frames, which hold until the next call. */
static const u32 *number_frames(struct scripting *script, const struct record *record,
				const struct sample_stacks *stacks)
{
	struct batch_sample sample = sample_describe(record, script->replay->now, stacks);

	return batch_frames(script->frames.batch, script->replay->machine, &sample);
}

static u32 frame_of_ip(struct scripting *script, const struct record *record)
{
	struct sample_stacks stacks;

	sample_clear_stacks(record, &stacks);
	sample_start_at_ip(record, &stacks);
	return *number_frames(script, record, &stacks);
}

/* For an address that comes without a mode. */
static u32 frame_of_address(struct scripting *script, const struct record *record, u64 address)
{
	struct record moved = *record;

	moved.misc = (s64)address < 0 ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER;
	moved.sample.ip = address;
	return frame_of_ip(script, &moved);
}

static void find_chain(struct scripting *script, const struct record *record)
{
	struct sample_stacks stacks;

	sample_find_stacks(script->replay->machine, record, script->replay->now, &stacks);
	if (stacks.foreign_mode)
		sample_start_at_ip(record, &stacks);
	const u32 *frames = number_frames(script, record, &stacks);

	for (size_t i = 0; i < stacks.kernel.depth; i++)
		vec_push(&script->places,
			 (struct script_place){ stacks.kernel.frames[i], *frames++, .is_kernel_caller = i });
	for (size_t i = 0; i < stacks.user.depth; i++) {
		bool is_return = i && stacks.has_return_addresses;

		vec_push(&script->places, (struct script_place){ stacks.user.frames[i] + is_return, *frames++,
								 .is_return_address = is_return });
	}
}

static void find_places(struct scripting *script, const struct record *record, struct script_entry *entry)
{
	script->places.count = 0;
	if (entry->has_chain)
		find_chain(script, record);
	else
		vec_push(&script->places, (struct script_place){ .address = record->sample.ip,
								 .frame = frame_of_ip(script, record) });
	entry->places = script->places.items;
	entry->depth = MIN(script->places.count, (size_t)script->style->max_stack ?: SIZE_MAX);
}

static void find_branches(struct scripting *script, const struct record *record, struct script_entry *entry)
{
	script->branches.count = 0;
	for (size_t i = 0; i < branch_count(record); i++) {
		struct script_branch taken = { .branch = branch_at(record, i) };

		if (entry->fields & (FIELD_DSO | FIELD_BRSTACKSYM)) {
			taken.from_frame = frame_of_address(script, record, taken.branch.from);
			taken.to_frame = frame_of_address(script, record, taken.branch.to);
		}
		vec_push(&script->branches, taken);
	}
	entry->branches = script->branches.items;
	entry->branch_count = script->branches.count;
}

static bool counts_page_faults(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_SOFTWARE &&
	       (attr->config == PERF_COUNT_SW_PAGE_FAULTS || attr->config == PERF_COUNT_SW_PAGE_FAULTS_MIN ||
		attr->config == PERF_COUNT_SW_PAGE_FAULTS_MAJ);
}

static void follow_data(struct scripting *script, const struct record *record)
{
	vec_for_each(event, &script->replay->file->header.events)
		if (!script->data && event->attr.sample_type & PERF_SAMPLE_ADDR &&
		    counts_page_faults(&event->attr))
			script->data = data_names_new(script->replay->machine);
	if (script->data)
		data_names_follow(script->data, record, script->replay->now);
}

/* Code is named with the page's frames, and data at once. */
static void name_address(struct scripting *script, const struct record *record, struct script_entry *entry)
{
	u64 address = record->sample.address;

	if (script->data && (s64)address >= 0) {
		struct data_place place =
			data_names_locate(script->data, record->pid, script->replay->now, address);

		script->data_name = (struct script_name){ .symbol = place.variable,
							  .offset = place.offset,
							  .file = place.path };
		entry->data_name = place.is_code ? NULL : &script->data_name;
	}
	if (!entry->data_name)
		entry->address.frame = frame_of_address(script, record, address);
}

static void describe_sample(struct scripting *script, const struct record *record, struct script_entry *entry)
{
	const struct perfdata_header *header = &script->replay->file->header;
	const struct perf_event_attr *attr = &header->events.items[record->event].attr;

	entry->period = record->sample.period;
	entry->weight = record_weight(record, attr);
	entry->data_source = record->sample.data_source;
	entry->address.address = record->sample.address;
	entry->names_address = entry->fields & FIELD_ADDR && counts_page_faults(attr);
	if (entry->names_address)
		name_address(script, record, entry);
	if (entry->fields & FIELD_TRACE) {
		strbuf_truncate(&script->text, 0);
		tracing_print(header->tracing, attr->config, record, &script->text);
		entry->trace = strbuf_text(&script->text);
	}
	if (script->style->filter.files.count || script->style->filter.symbols.count)
		entry->leaf = frame_of_ip(script, record);
	if (entry->fields & FIELD_IP)
		find_places(script, record, entry);
	if (entry->fields & FIELDS_OF_BRANCHES)
		find_branches(script, record, entry);
}

static struct error *add_sample(void *context, const struct record *record)
{
	struct scripting *script = context;
	char comm[COMM_SIZE];

	TRY(choose_fields(script));
	struct script_entry entry = start_entry(script, record, comm);

	if (record->sample.cgroup)
		entry.cgroup = cgroup_names_get(script->replay->machine->cgroups, record->sample.cgroup,
						record->time)
				       ->path;
	if (!entry.fields || !passes_filter(script, &entry))
		return NULL;
	describe_sample(script, record, &entry);
	return add_entry(script, &entry);
}

static bool is_shown(const struct script_style *style, u32 type)
{
	static const u64 types[SHOW_COUNT] = {
		[SHOW_TASKS] = 1 << PERF_RECORD_COMM | 1 << PERF_RECORD_FORK | 1 << PERF_RECORD_EXIT,
		[SHOW_MMAPS] = 1 << PERF_RECORD_MMAP | 1 << PERF_RECORD_MMAP2,
		[SHOW_SWITCHES] = 1 << PERF_RECORD_SWITCH | 1 << PERF_RECORD_SWITCH_CPU_WIDE,
		[SHOW_NAMESPACES] = 1 << PERF_RECORD_NAMESPACES,
		[SHOW_CGROUPS] = 1 << PERF_RECORD_CGROUP,
		[SHOW_LOSSES] = 1 << PERF_RECORD_LOST,
		[SHOW_BPF] = 1 << PERF_RECORD_KSYMBOL | 1 << PERF_RECORD_BPF_EVENT,
		[SHOW_TEXT_POKES] = 1 << PERF_RECORD_TEXT_POKE,
	};

	for (size_t i = 0; i < SHOW_COUNT; i++)
		if (style->shows[i] && types[i] >> type & 1)
			return true;
	return false;
}

static struct error *add_side_band(void *context, const struct record *record, struct cursor bytes)
{
	struct scripting *script = context;
	const struct cpuset *cpus = script->replay->cpus;
	char comm[COMM_SIZE];

	follow_data(script, record);
	if (!is_shown(script->style, record->type) || (cpus && !cpuset_has(cpus, record->cpu)))
		return NULL;
	TRY(choose_fields(script));
	struct script_entry entry = start_entry(script, record, comm);

	/* The ids are those of the task that was running. A record that perf made up has none. */
	if (!record->time) {
		entry.pid = entry.tid = entry.cpu = 0;
	} else if (record->type == PERF_RECORD_FORK) {
		entry.pid = record->parent.pid;
		entry.tid = record->parent.tid;
	}
	strbuf_truncate(&script->text, 0);
	record_text_add(record, bytes, &script->text);
	entry.record = script->text.text;
	return add_entry(script, &entry);
}

static struct error *add_round(void *context, const struct perfdata_record *record)
{
	if (record->type != PERFDATA_FINISHED_ROUND)
		return NULL;
	return add_entry(context, &(struct script_entry){ .record = "PERF_RECORD_FINISHED_ROUND" });
}

static void note_gaps(const struct scripting *script)
{
	const struct replay *replay = script->replay;

	vec_for_each(advice, &script->frames.namer.advice)
		log_note("%s", *advice);
	for (size_t event = 0; event < replay->books.count; event++) {
		for (int reason = 0; reason < LOSS_REASON_COUNT; reason++) {
			u64 lost = replay_lost(replay, event, reason);

			if (lost)
				log_note("the recording lost %llu samples of '%s': %s", lost,
					 replay->file->header.events.items[event].name,
					 loss_kinds[reason].name);
		}
	}
}

struct error *script_write_stream(struct perfdata *file, const struct script_style *style, FILE *out)
{
	const struct filter *filter = &style->filter;
	AUTO_VALUE(scripting_free)
	struct scripting script = {
		.style = style,
		.page = { style, .out = out },
		.filters_labels = filter->comms.count || filter->pids.count || filter->tids.count ||
				  filter->cgroups.count,
	};

	script_frames_init(&script.frames, style);
	script.page.profile = script.frames.namer.profile;
	TRY(replay_new(file, &style->replay, &script.replay));
	script.page.recorded = script.replay->dsos;
	AUTO(error_free)
	struct error *err = replay_run(
		script.replay, &(struct replay_sink){ .raw = style->shows[SHOW_ROUNDS] ? add_round : NULL,
						      .sample = add_sample,
						      .side_band = add_side_band,
						      .pause = write_page,
						      .context = &script });

	/* What came before a damaged record is still worth having. */
	TRY(write_page(&script));
	note_gaps(&script);
	return MOVE(err);
}
