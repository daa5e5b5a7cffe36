/*
 * What the two halves of the pprof reader share: pprof_read.c walks the file, pprof_tables.c reads all but
 * its samples.
 */
#pragma once

#include "base/map.h"
#include "store/pprof_format.h"
#include "store/protobuf.h"

#define PPROF_ABSENT UINT32_MAX

/* From a file's ids to numbers of ours. Ids nearly always count from 1, but need not. */
struct pprof_ids {
	VEC(u32) dense;
	struct map sparse;
};

/* Where an event's two values are among a sample's. */
struct pprof_columns {
	u32 samples; /* or PPROF_ABSENT */
	u32 period;
};

struct pprof_tables {
	/* Fields refer to later ones, so each kind waits here: its offset as a varint, then the field. */
	struct strbuf fields[PPROF_FIELD_END];
	size_t field_bytes;

	struct profile *profile;
	bool own; /* it follows tally's conventions */
	VEC(u32) strings;
	struct pprof_ids frames;
	VEC(struct pprof_columns) columns; /* by event */
	size_t value_count;
	size_t most_lines; /* of one location */
};

/* Reads `fields` into the profile. */
MUST_CHECK struct error *pprof_tables_resolve(struct pprof_tables *tables);
void pprof_tables_free(struct pprof_tables *tables);

/* A reference to what does not exist fails `in`, the message that holds it. */
static inline u32 pprof_find_id(const struct pprof_ids *ids, u64 id, struct cursor *in)
{
	if (id - 1 < ids->dense.count)
		return ids->dense.items[id - 1];
	const struct map_entry *entry = map_find(&ids->sparse, id);

	in->failed |= !entry;
	return entry ? entry->number : 0;
}

static inline u32 pprof_find_string(const struct pprof_tables *tables, u64 index, struct cursor *in)
{
	in->failed |= index >= tables->strings.count;
	return index < tables->strings.count ? tables->strings.items[index] : 0;
}

enum {
	PPROF_SCALARS = 8
};

/* Reads a message's small-numbered varint fields into `values`, by number. TALLY_FIELD goes to values[0]. */
static inline void pprof_read_scalars(struct cursor *in, u64 values[PPROF_SCALARS])
{
	struct protobuf_field field;

	memset(values, 0, PPROF_SCALARS * sizeof(u64));
	while (protobuf_next(in, &field))
		if (field.number < PPROF_SCALARS || field.number == TALLY_FIELD)
			values[field.number % TALLY_FIELD] = field.value;
}
