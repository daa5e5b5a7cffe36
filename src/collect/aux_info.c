#include "collect/aux_info.h"

#include <sys/mman.h>
#ifdef __x86_64__
#include <cpuid.h>
#endif

#include "base/file.h"
#include "base/text.h"
#include "collect/event_open.h"
#include "event/pmu.h"
#include "event/sampling.h"

/* The TSC's rate over that of the crystal, which times Intel PT's MTC packets. */
struct ratio {
	u32 numerator, denominator;
};

#ifdef __x86_64__
u64 aux_ticks(void)
{
	return __builtin_ia32_rdtsc();
}

static struct ratio crystal_ratio(void)
{
	struct ratio ratio = { 0 };
	u32 unused;

	__get_cpuid(0x15, &ratio.denominator, &ratio.numerator, &unused, &unused);
	return ratio;
}
#else
u64 aux_ticks(void)
{
	u64 ticks;

	__asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
	return ticks;
}

static struct ratio crystal_ratio(void)
{
	return (struct ratio){ 0 };
}
#endif

/* Nothing changes the page of an event that never runs. */
struct trace_clock aux_clock(void)
{
	struct perf_event_attr attr = attr_for_ring(0);
	AUTO_CLOSE int fd = -1;

	attr_set_clock(&attr, PERF_CLOCK);
	error_free(event_open(NULL, &attr, (struct event_site){ .cpu = -1, .group_fd = -1 }, &fd));
	struct perf_event_mmap_page *page = mmap(NULL, getpagesize(), PROT_READ, MAP_SHARED, fd, 0);

	if (page == MAP_FAILED)
		return (struct trace_clock){ 0 };
	struct trace_clock clock = { .shift = page->time_shift,
				     .multiplier = page->time_mult,
				     .zero = page->time_zero,
				     .cycles = page->time_cycles,
				     .mask = page->time_mask,
				     .has_zero = page->cap_user_time_zero,
				     .is_short = page->cap_user_time_short };

	munmap(page, getpagesize());
	return clock;
}

static u64 bits_of(const struct pmu *pmu, const char *term)
{
	struct pmu_format format;

	return pmu && pmu_read_format(pmu, term, &format) ? format.bits : 0;
}

static void encode_pt(const struct event_part *part, const struct trace_clock *clock, bool on_cpus,
		      struct strbuf *out)
{
	enum {
		SWITCHES_OF_TASKS = 2,
		SWITCHES_OF_CPUS = 3
	};
	AUTO_VALUE(pmu_set_free) struct pmu_set pmus = { 0 };
	const struct pmu *pmu = pmu_set_find_type(&pmus, part->attr.type);
	const char *folder = pmu ? pmu->folder : "";
	struct ratio crystal = crystal_ratio();
	const u64 words[] = {
		part->attr.type,
		clock->shift,
		clock->multiplier,
		clock->zero,
		clock->has_zero,
		bits_of(pmu, "tsc"),
		bits_of(pmu, "noretcomp"),
		on_cpus ? SWITCHES_OF_CPUS : SWITCHES_OF_TASKS,
		false, /* snapshots */
		true,  /* a ring for each CPU */
		bits_of(pmu, "mtc"),
		bits_of(pmu, "mtc_period"),
		crystal.numerator,
		crystal.denominator,
		bits_of(pmu, "cyc"),
		file_read_number(0, "%s/max_nonturbo_ratio", folder),
		0, /* the length of an address filter */
		file_read_number(0, "%s/caps/event_trace", folder),
	};

	trace_encode_start(out, clock, TRACE_INTEL_PT, words, ARRAY_SIZE(words));
}

void aux_info_encode(const struct event *event, bool on_cpus, struct strbuf *out)
{
	const struct event_part *part = &event->parts.items[0];
	struct trace_clock clock = aux_clock();

	if (text_equal(part->pmu, INTEL_PT_PMU))
		encode_pt(part, &clock, on_cpus, out);
	else /* the second word: a ring for each CPU */
		trace_encode_start(out, &clock, TRACE_ARM_SPE, (u64[]){ part->attr.type, true }, 2);
}
