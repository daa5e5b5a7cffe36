#include "cli/stream_options.h"

#include "base/text.h"
#include "cli/units.h"
#include "live/record_stream.h"
#include "store/perfdata_writer.h"

static struct error *parse_ring_size(void *field, const char *value, bool negated)
{
	const u64 page = getpagesize(), limit = 1 << 30;
	u64 *bytes = field, pages;

	*bytes = 0;
	if (negated)
		return NULL;
	*bytes = text_to_u64(value, &pages) && pages <= limit ? pages * page : units_bytes(value);
	if (!*bytes || *bytes > limit)
		return error_new(
			EINVAL, "'%s' is neither a number of pages nor a size such as 512K, up to 1G", value);
	*bytes = round_up_to_power_of_two(MAX(*bytes, page));
	return NULL;
}

static struct error *parse_clock(void *field, const char *value, bool negated)
{
	static const struct {
		const char *name;
		clockid_t id;
	} clocks[] = { { "monotonic", CLOCK_MONOTONIC },
		       { "mono", CLOCK_MONOTONIC },
		       { "monotonic_raw", CLOCK_MONOTONIC_RAW },
		       { "raw", CLOCK_MONOTONIC_RAW },
		       { "realtime", CLOCK_REALTIME },
		       { "real", CLOCK_REALTIME },
		       { "boottime", CLOCK_BOOTTIME },
		       { "boot", CLOCK_BOOTTIME },
		       { "tai", CLOCK_TAI } };
	struct stream_options *stream = field;
	u64 number;

	stream->has_clock = !negated;
	if (negated)
		return NULL;
	const char *name = strncasecmp(value, "CLOCK_", strlen("CLOCK_")) ? value : value + strlen("CLOCK_");

	for (size_t i = 0; i < ARRAY_SIZE(clocks); i++) {
		stream->clock = clocks[i].id;
		if (!strcasecmp(name, clocks[i].name) ||
		    (text_to_u64(value, &number) && number == (u64)clocks[i].id))
			return NULL;
	}
	return error_new(EINVAL, "'%s' is not monotonic, monotonic_raw, realtime, boottime or tai", value);
}

static struct error *parse_synth(void *field, const char *value, bool negated)
{
	struct stream_options *stream = field;
	AUTO_STRVEC strvec words = { 0 };
	bool tasks = false, mappings = false;

	strvec_split(&words, negated ? "no" : value, ",");
	vec_for_each(word, &words) {
		text_lower(*word);
		if (text_equal(*word, "all") || text_equal(*word, "mmap"))
			mappings = true;
		else if (text_equal(*word, "task"))
			tasks = true;
		else if (!text_equal(*word, "cgroup") && !text_equal(*word, "no") &&
			 !text_equal(*word, "none"))
			return error_new(EINVAL, "'%s' is not no, all, task, mmap or cgroup", *word);
	}
	stream->on = true;
	stream->no_earlier_tasks = !tasks && !mappings;
	stream->no_earlier_mappings = !mappings;
	return NULL;
}

#define OPTION_SETTINGS struct sampling_options
const struct option ring_option_rows[] = {
	OPT_CALLBACK('m', "mmap-pages", ring_bytes, "PAGES|SIZE", parse_ring_size,
		     "the size of each CPU's ring buffer for samples"),
	OPT_END,
};

const struct option stream_sample_rows[] = {
	OPT_FLAG(0, "stream", stream.on, "keep each sample, in a perf.data, and do not add them up"),
	OPT_FLAG('T', "timestamp", stream.timestamps, "record the time of each sample; implies --stream"),
	OPT_CALLBACK('k', "clockid", stream, "CLOCK", parse_clock,
		     "take times from this clock (default monotonic); implies --stream"),
	OPT_FLAG('d', "data", stream.addresses, "record data addresses and their sources; implies --stream"),
	OPT_FLAG(0, "phys-data", stream.physical_addresses,
		 "record physical data addresses; implies --stream"),
	OPT_FLAG(0, "data-page-size", stream.data_page_sizes,
		 "record the sizes of their pages; implies --stream"),
	OPT_FLAG('W', "weight", stream.weights, "record each sample's weight; implies --stream"),
	OPT_FLAG('R', "raw-samples", stream.raw, "record each sample's raw data; implies --stream"),
	OPT_FLAG(0, "switch-events", stream.switch_events, "record each context switch; implies --stream"),
	OPT_FLAG(0, "no-buffering", stream.unbuffered,
		 "write records within a millisecond; implies --stream"),
	OPT_ROWS(ring_option_rows),
	OPT_FLAG(0, "overwrite", stream.overwrite,
		 "keep only the latest -m for each CPU, until a switch or the end; implies --stream"),
	OPT_CALLBACK(0, "synth", stream, "no|all|task|mmap|cgroup", parse_synth,
		     "what to record of the tasks that already run; implies --stream"),
	OPT_FLAG(0, "no-bpf-event", stream.no_bpf_events,
		 "leave out the records of loading BPF programs; implies --stream"),
	OPT_FLAG('B', "no-buildid", stream.no_build_ids, "give a stream no table of build-ids; implies -N"),
	OPT_FLAG(0, "buildid-all", stream.all_build_ids,
		 "list every mapped file's build-id, sampled or not; implies --stream"),
	OPT_FLAG(0, "buildid-mmap", build_id_mmap,
		 "have the kernel put build-ids in mapping records; implies -B"),
	OPT_END,
};

static struct error *parse_compression(void *field, const char *value, bool negated)
{
	u64 level = !negated;

	if (value && (!text_to_u64(value, &level) || level > PERFDATA_TOP_COMPRESSION))
		return error_new(EINVAL, "'%s' is not a level from 1 to %d", value, PERFDATA_TOP_COMPRESSION);
	*(int *)field = (int)level;
	return NULL;
}

static struct error *parse_switch(void *field, const char *value, bool negated)
{
	struct output_switch *when = field;

	when->on_signal = !negated && (!value || text_equal(value, "signal"));
	when->bytes = value ? units_bytes(value) : 0;
	when->ns = value ? units_ns(value) : 0;
	if (negated || output_switch_is_on(when))
		return NULL;
	return error_new(EINVAL, "'%s' is not signal, a size (B, K, M, G) or a time (s, m, h, d)", value);
}

#undef OPTION_SETTINGS
#define OPTION_SETTINGS struct stream_plan
const struct option stream_output_rows[] = {
	OPT_CALLBACK('z', "compression-level", compression, "LEVEL", parse_compression,
		     "compress a stream with zstd (default level 1)", .value_attached = true),
	OPT_CALLBACK(0, "switch-output", switch_output, "signal|SIZE|TIME", parse_switch,
		     "start a new file on SIGUSR2, or after 100M or 30s; implies --stream",
		     .value_attached = true),
	OPT_FLAG(0, "kcore", kcore, "write a folder, with a copy of the kernel's code; implies --stream"),
	OPT_INT(0, "switch-max-files", switch_output.keep, "N", 1,
		"keep only the last N files of --switch-output"),
	OPT_END,
};
