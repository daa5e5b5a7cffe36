#include "serve/own_metrics.h"

#include "out/prometheus.h"

#define METRIC(out_, name_, help_) \
	(&(struct prometheus_metric){ .out = (out_), .name = (name_), .help = (help_) })

static void add_labelled(struct prometheus_metric *metric, const char *key, const char *label, u64 value)
{
	AUTO_STRBUF struct strbuf labels = { 0 };

	prometheus_label(&labels, key, label);
	prometheus_whole(metric, labels.text, value);
}

static void write_cost(const struct watch_cost *cost, struct strbuf *out)
{
	prometheus_seconds(METRIC(out, "tally_cpu_seconds_total", "CPU time of tally's process."), "",
			   cost->cpu_ns);
	if (cost->bpf_ns >= 0)
		prometheus_seconds(
			METRIC(out, "tally_bpf_seconds_total",
			       "Run time of tally's own BPF programs, estimated as for any other."),
			"", cost->bpf_ns);
	prometheus_whole(METRIC(out, "tally_resident_bytes", "Resident memory of tally's process."), "",
			 cost->resident_bytes);
	prometheus_whole(METRIC(out, "tally_map_bytes", "Kernel memory of tally's BPF maps."), "",
			 cost->map_bytes);
	prometheus_whole(METRIC(out, "tally_open_descriptors", "File descriptors of tally's process."), "",
			 cost->descriptors);
}

static void write_books(const struct watch_cost *cost, struct strbuf *out)
{
	struct prometheus_metric *lost =
		METRIC(out, "tally_lost_samples_total", "Samples that were due but lost.");

	prometheus_whole(METRIC(out, "tally_samples_total", "Samples taken."), "", cost->samples);
	prometheus_whole(METRIC(out, "tally_unfinished_samples_total", "Samples whose stack stops short."),
			 "", cost->unfinished_samples);
	for (int reason = 0; reason < LOSS_REASON_COUNT; reason++)
		add_labelled(lost, "reason", loss_kinds[reason].name, cost->lost_samples[reason]);
	prometheus_whole(
		METRIC(out, "tally_lost_task_records_total", "Lost records of tasks and their mappings."), "",
		cost->lost_side_band);
}

static void write_counting_losses(struct counter_losses losses, struct strbuf *out)
{
	prometheus_seconds(
		METRIC(out, "tally_unplaced_cpu_seconds_total", "CPU time that is in no cgroup's series."),
		"", losses.unplaced_ns);
	prometheus_whole(METRIC(out, "tally_late_moves_total",
				"Moves of a task whose old cgroup was charged for a while longer."),
			 "", losses.late_moves);
}

void own_metrics_write(struct watch *watch, struct agent_losses losses, struct strbuf *out)
{
	struct prometheus_metric *up =
		METRIC(out, "tally_part_up", "1 if this part of the agent is measuring.");
	struct watch_cost cost = watch_cost(watch);

	add_labelled(METRIC(out, "tally_build_info", "Always 1."), "version", TALLY_VERSION, 1);
	for (enum watch_part part = 0; part < WATCH_PARTS; part++)
		add_labelled(up, "part", watch_part_names[part], !watch_failure(watch, part));
	write_cost(&cost, out);
	if (!watch_failure(watch, WATCH_CGROUPS))
		write_counting_losses(cost.counting, out);
	if (!watch_failure(watch, WATCH_SAMPLES))
		write_books(&cost, out);
	if (losses.history_minutes >= 0)
		prometheus_whole(METRIC(out, "tally_lost_profiles_total",
					"Profiles that the history could not store."),
				 "", losses.history_minutes);
	prometheus_whole(
		METRIC(out, "tally_dropped_clients_total", "Slow clients cut off to make room for others."),
		"", losses.clients);
}
