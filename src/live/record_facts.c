#include "live/record_facts.h"

#include <sys/utsname.h>

#include "base/file.h"

static void set_owned_fact(struct profile *profile, const char *name, char *value)
{
	if (value)
		profile_set_fact(profile, name, value);
	free(value);
}

void record_facts_add(struct profile *profile, char **argv, const char *engine)
{
	struct strbuf command = { 0 };
	struct utsname system;

	uname(&system);
	profile_set_fact(profile, "hostname", system.nodename);
	profile_set_fact(profile, "os release", system.release);
	profile_set_fact(profile, "tally version", TALLY_VERSION);
	profile_set_fact(profile, "arch", system.machine);
	set_owned_fact(profile, "nrcpus online", mem_format("%ld", sysconf(_SC_NPROCESSORS_ONLN)));
	set_owned_fact(profile, "nrcpus avail", mem_format("%ld", sysconf(_SC_NPROCESSORS_CONF)));
	set_owned_fact(profile, "cpudesc", file_proc_value("/proc/cpuinfo", "model name"));
	set_owned_fact(profile, "total memory", file_proc_value("/proc/meminfo", "MemTotal"));
	for (char **word = argv; *word; word++)
		strbuf_format(&command, word == argv ? "%s" : " %s", *word);
	set_owned_fact(profile, "cmdline", strbuf_take(&command));
	profile_set_fact(profile, "engine", engine);
}

void record_facts_add_lost_side_band(struct profile *profile, u64 records)
{
	if (records)
		set_owned_fact(profile, "lost task and mapping records", mem_format("%llu", records));
}
