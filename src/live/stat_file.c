#include "live/stat_file.h"

#include "live/perfdata_output.h"
#include "model/counts_sum.h"
#include "store/perfdata_topology.h"

struct recorder {
	const struct stat_plan *plan;
	char **argv;
	struct stat_output shown;
	struct counts_file_plan file_plan;
	struct perfdata_output output;
	struct counts_writer *writer;
};

/* `places` is by CPU, or NULL for counts that are not. `timestamp_ns` is NULL for totals. */
static struct error *show(const struct stat_output *output, const struct counts *counts,
			  const struct cpu_place *places, const u64 *timestamp_ns)
{
	AUTO_VALUE(counts_free) struct counts grouped = { 0 };

	if (places) {
		counts_regroup(counts, places, &grouped);
		counts = &grouped;
	}
	return timestamp_ns ? output->interval(output->context, counts, *timestamp_ns)
			    : output->totals(output->context, counts, 1);
}

static struct error *show_live(struct recorder *recorder, const struct counts *counts,
			       const u64 *timestamp_ns)
{
	int cpus = cpuset_end(&recorder->file_plan.cpus);
	AUTO_FREE struct cpu_place *places =
		cpus ? NEW_ARRAY(struct cpu_place, cpuset_end(&recorder->plan->target->cpus)) : NULL;

	vec_for_each(row, &counts->rows)
		if (places)
			places[(*row)->owner.place.cpu] =
				place_of_cpu((*row)->owner.place.cpu, recorder->file_plan.view,
					     recorder->plan->request.cache_level);
	return show(&recorder->shown, counts, places, timestamp_ns);
}

/* The file is begun at the first counts, when the events have their final names and the command has run. */
static struct error *store(struct recorder *recorder, const struct counts *counts, u64 timestamp_ns)
{
	const struct target *target = recorder->plan->target;

	if (!recorder->writer) {
		recorder->file_plan.pid = target->pids.count   ? target->pids.items[0]
					  : target->tids.count ? target->tids.items[0]
					  : target->launch     ? target->launch->pid
							       : -1;
		TRY(perfdata_output_create(&recorder->output));
		TRY(counts_writer_open(recorder->output.to, &recorder->file_plan, counts->events,
				       recorder->argv, &recorder->writer));
	}
	return counts_writer_add(recorder->writer, counts, timestamp_ns);
}

static struct error *record_interval(void *context, const struct counts *counts, u64 timestamp_ns)
{
	return store(context, counts, timestamp_ns) ?: show_live(context, counts, &timestamp_ns);
}

static struct error *record_totals(void *context, const struct counts *counts, int rounds)
{
	struct recorder *recorder = context;

	if (!recorder->plan->interval_ms)
		TRY(store(recorder, counts, counts->elapsed_ns));
	return show_live(recorder, counts, NULL);
}

static void recorder_close(struct recorder *recorder)
{
	counts_writer_free(recorder->writer);
	perfdata_output_close(&recorder->output);
}

struct error *stat_record(struct stat_plan *plan, const char *path, char **argv, int *exit_status)
{
	AUTO_VALUE(recorder_close)
	struct recorder recorder = { .plan = plan,
				     .argv = argv,
				     .shown = plan->output,
				     .file_plan = { .interval_ms = plan->interval_ms,
						    .view = plan->request.place } };

	/* Not only those online, since the rest may come online in the run. */
	if (plan->target->kind == TARGET_CPUS) {
		TRY(cpuset_of_machine("present", &recorder.file_plan.cpus));
		cpuset_intersect(&recorder.file_plan.cpus, &plan->target->cpus);
		plan->request.place = PLACE_CPU;
	}
	TRY(perfdata_output_open(&recorder.output, path));
	plan->output = (struct stat_output){ record_interval, record_totals, &recorder };
	struct error *err = stat_run(plan, exit_status);

	plan->output = recorder.shown;
	return error_first(err, recorder.writer && !err ? counts_writer_finish(recorder.writer) : NULL);
}

static struct error *show_stored(const struct counts_reader *reader, struct stat_view view,
				 const struct counts *counts, const u64 *timestamp_ns,
				 const struct stat_output *output)
{
	enum place_kind kind = view.place < 0 ? reader->plan.view : (enum place_kind)view.place;
	int cpus = cpuset_end(&reader->plan.cpus);
	AUTO_FREE struct cpu_place *places = cpus ? NEW_ARRAY(struct cpu_place, cpus) : NULL;

	if (places)
		TRY(perfdata_places(&reader->file->header, &reader->plan.cpus, kind, view.cache_level,
				    places));
	else if (view.place > PLACE_MACHINE)
		return error_remedy(
			error_new(EINVAL, "the recording is of tasks, which cannot be split by CPU"),
			"Record with -a or -C.");
	return show(output, counts, places, timestamp_ns);
}

struct error *stat_replay(struct counts_reader *reader, struct stat_view view,
			  const struct stat_output *output)
{
	AUTO_VALUE(counts_sum_free) struct counts_sum sum = { .total.events = &reader->events };
	bool more;

	for (;;) {
		TRY(error_prefix(counts_reader_next(reader, &more), "cannot read %s", reader->file->name));
		if (!more)
			break;
		counts_sum_add(&sum, &reader->counts);
		if (reader->plan.interval_ms)
			TRY(show_stored(reader, view, &reader->counts, &reader->timestamp_ns, output));
	}
	if (!sum.parts)
		return error_remedy(error_new(ENODATA, "%s holds no counts", reader->file->name),
				    "`stat record` makes such a file, and `tally report` reads samples.");
	return view.summary || !reader->plan.interval_ms ? show_stored(reader, view, &sum.total, NULL, output)
							 : NULL;
}
