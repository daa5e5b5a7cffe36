/* A perf.data's header in a profile's terms. */
#include "base/clock.h"
#include "store/perfdata_header.h"

static void describe_events(const struct perfdata_header *header, struct profile *profile)
{
	for (size_t i = 0; i < header->events.count; i++) {
		const struct perfdata_event *event = &header->events.items[i];

		if (i == profile->events.count)
			profile_add_event(profile, event->name, &event->attr);
		profile->events.items[i].name = profile_string(profile, event->name);
		profile->events.items[i].leader = event->leader;
		profile->events.items[i].group_name = profile_string(profile, event->group_name ?: "");
	}
}

static void set_text(const struct perfdata_header *header, enum perfdata_feature feature,
		     struct profile *profile, const char *name)
{
	const char *text = perfdata_feature_text(header, feature);

	if (*text)
		profile_set_fact(profile, name, text);
}

PRINTF_LIKE(3, 4)
static void set_formatted(struct profile *profile, const char *name, const char *format, ...)
{
	AUTO_STRBUF struct strbuf text = { 0 };

	STRBUF_ADD_VARARGS(&text, format);
	profile_set_fact(profile, name, strbuf_text(&text));
}

static void describe_machine(const struct perfdata_header *header, struct profile *profile)
{
	struct cursor cpus = perfdata_feature(header, FEATURE_NRCPUS);
	struct cursor memory = perfdata_feature(header, FEATURE_TOTAL_MEM);
	u32 available = cursor_u32(&cpus), online = cursor_u32(&cpus);

	set_text(header, FEATURE_HOSTNAME, profile, "hostname");
	set_text(header, FEATURE_OSRELEASE, profile, "os release");
	set_text(header, FEATURE_VERSION, profile, "perf version");
	set_text(header, FEATURE_ARCH, profile, "arch");
	if (!cpus.failed) {
		set_formatted(profile, "nrcpus online", "%u", online);
		set_formatted(profile, "nrcpus avail", "%u", available);
	}
	set_text(header, FEATURE_CPUDESC, profile, "cpudesc");
	set_text(header, FEATURE_CPUID, profile, "cpuid");
	if (cursor_left(&memory))
		set_formatted(profile, "total memory", "%llu kB", cursor_u64(&memory));
}

char *perfdata_command_line(const struct perfdata_header *header)
{
	struct cursor words = perfdata_feature(header, FEATURE_CMDLINE);
	AUTO_STRBUF struct strbuf line = { 0 };

	for (u32 count = cursor_u32(&words); count && cursor_left(&words); count--)
		strbuf_format(&line, line.length ? " %s" : "%s", perfdata_take_string(&words));
	return strbuf_take(&line);
}

static void describe_command(const struct perfdata_header *header, struct profile *profile)
{
	AUTO_FREE char *line = perfdata_command_line(header);

	if (*line)
		profile_set_fact(profile, "cmdline", line);
}

static void describe_times(const struct perfdata_header *header, struct profile *profile)
{
	struct cursor times = perfdata_feature(header, FEATURE_SAMPLE_TIME);
	u64 first = cursor_u64(&times), last = cursor_u64(&times);

	if (!first || last < first)
		return;
	set_formatted(profile, "time of first sample", "%llu.%06llu", first / NS_PER_SECOND,
		      first % NS_PER_SECOND / NS_PER_US);
	set_formatted(profile, "time of last sample", "%llu.%06llu", last / NS_PER_SECOND,
		      last % NS_PER_SECOND / NS_PER_US);
}

void perfdata_header_describe(const struct perfdata_header *header, struct profile *profile)
{
	describe_events(header, profile);
	describe_machine(header, profile);
	describe_command(header, profile);
	describe_times(header, profile);
}
