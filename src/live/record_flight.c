#include "live/record_flight.h"

enum {
	LEGS = 4 /* that fill the capacity */
};

static void leg_free(struct flight_leg *leg)
{
	vec_for_each(entry, &leg->build_ids)
		free(entry->path);
	vec_free(&leg->build_ids);
	strbuf_free(&leg->records);
}

static size_t body_size(const struct flight_leg *leg)
{
	return leg->records.length - leg->prelude;
}

static size_t size_without_oldest(const struct flight *flight)
{
	size_t size = 0;

	for (size_t i = 1; i < flight->legs.count; i++)
		size += body_size(&flight->legs.items[i]);
	return size;
}

bool flight_add(struct flight *flight, const struct stream_piece *piece)
{
	if (piece->prelude || !flight->legs.count)
		vec_extend(&flight->legs, 1)->prelude = piece->prelude;
	struct flight_leg *leg = &vec_last(&flight->legs);

	strbuf_add_bytes(&leg->records, piece->records.text, piece->records.length);
	vec_for_each(file, &piece->files)
		if (file->path)
			vec_push(&leg->build_ids,
				 (struct perfdata_build_id){ mem_string(file->path), *dso_id(file->dso),
							     PERF_RECORD_MISC_USER });
	sample_span_widen(&leg->span, piece->span);
	/* Preludes must not become most of the work. */
	bool is_full = body_size(leg) >= MAX(flight->capacity / LEGS, leg->prelude);

	while (size_without_oldest(flight) >= flight->capacity) {
		leg_free(flight->legs.items);
		vec_remove_first(&flight->legs);
	}
	return is_full;
}

void flight_clear(struct flight *flight)
{
	vec_for_each(leg, &flight->legs)
		leg_free(leg);
	vec_free(&flight->legs);
}
