#include "records/backlog.h"

#include "records/batch_contents.h"

/* With their share of the indexes. */
enum {
	BATCH_BYTES = 2048,
	ITEM_BYTES = 64,
	ROW_BYTES = 256,
};

static size_t estimate_bytes(const struct batch *batch)
{
	size_t bytes = BATCH_BYTES + ROW_BYTES * batch->rows.count +
		       ITEM_BYTES * (batch->frames.count + batch->branches.count);

	vec_for_each(stack, &batch->stacks.keys)
		bytes += stack->size;
	return bytes;
}

bool backlog_admit(struct backlog *backlog, struct batch *batch)
{
	if (backlog->bytes > backlog->limit)
		return false;
	batch->backlog = backlog;
	batch->backlog_bytes = estimate_bytes(batch);
	backlog->bytes += batch->backlog_bytes;
	return true;
}

void backlog_shed(struct batch *batch, struct batch *books)
{
	vec_for_each(count, &batch->counts)
		batch_lose(books, count->event, LOSS_OTHER, count->samples);
	for (size_t event = 0; event < batch->books.count; event++) {
		const struct batch_books *own = &batch->books.items[event];

		for (int reason = 0; reason < LOSS_REASON_COUNT; reason++)
			batch_lose(books, event, reason, own->lost[reason]);
		batch_skip(books, event, own->skipped_samples, own->skipped_period);
		batch_expect(books, event, own->count, own->counters);
		batch_inherit(books, event, own->inherited);
	}
	batch_free(batch);
}
