#include "collect/sample_bpf_branches.h"

#include "records/branch.h"

#include "bpf/branch.h"

void sample_branches_take(struct sample_finisher *finisher, const struct sample_message *message,
			  struct batch *batch, struct map *rows)
{
	const struct new_branch *branches = ((const struct branch_message *)message)->branches;
	struct batch_sample sample = sample_message_task(finisher, message, message->time);

	for (const struct new_branch *each = branches; each < branches + message->period; each++) {
		struct record holder = { .sample.branches = { (const u8 *)each, BRANCH_WORDS } };
		u32 row = branch_add(batch, finisher->host->machine, &sample, message->event,
				     branch_at(&holder, 0), each->start);

		map_insert(rows, branch_key(message->key, each))->number = BRANCH_ROW | row;
	}
}
