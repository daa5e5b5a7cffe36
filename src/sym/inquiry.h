/*
 * The places still to be named, sorted by address. Each source of names makes one pass over its own table and
 * asks the inquiry which places an entry covers, so no table is ever built or kept.
 */
#pragma once

#include "sym/effort.h"
#include "sym/place.h"

struct question {
	u64 address; /* counted as the source of names counts */
	struct place *place;
};

struct inquiry {
	VEC(struct question) questions;
	struct intern *strings;
	struct effort *effort; /* or NULL; once it has run out, the answers are worthless */
};

/* For sources that count in the places' own offsets. */
struct inquiry inquiry_of_places(struct place *places, size_t count, struct intern *strings);
void inquiry_sort(struct inquiry *inquiry);
void inquiry_drop_named(struct inquiry *inquiry);
void inquiry_free(struct inquiry *inquiry);
#define AUTO_INQUIRY AUTO_VALUE(inquiry_free)

/* A copy of `text` that lives as long as the answers. */
const char *inquiry_keep(const struct inquiry *inquiry, const char *text);
/* `name` is NULL or kept. `start` is counted like the question's address. */
void question_answer(const struct question *question, const char *name, u64 start, u64 size);

/* The index of the first question at or after `address`. Free of branches, as it runs for every symbol. */
static inline size_t inquiry_first(const struct inquiry *inquiry, u64 address)
{
	const struct question *questions = inquiry->questions.items;
	size_t first = 0, count = inquiry->questions.count;

	for (; count > 1; count -= count / 2)
		first += questions[first + count / 2 - 1].address < address ? count / 2 : 0;
	return first + (count && questions[first].address < address);
}

static inline bool inquiry_covers(const struct inquiry *inquiry, size_t index, u64 start, u64 size)
{
	return index < inquiry->questions.count && inquiry->questions.items[index].address - start < size;
}

static inline bool inquiry_has_any_in(const struct inquiry *inquiry, u64 start, u64 size)
{
	return inquiry_covers(inquiry, inquiry_first(inquiry, start), start, size);
}

/* `index` takes the index of each question in the `size` bytes at `start`. */
#define inquiry_for_each_in(index, inquiry, start, size)                                                \
	for (size_t index = inquiry_first(inquiry, start); inquiry_covers(inquiry, index, start, size); \
	     index++)

/* Of two names for one address, whether perf shows the first. Bindings are STB_*. */
bool alias_is_better(const char *name, int binding, const char *other, int other_binding);
