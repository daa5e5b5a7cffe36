/*
 * Fills one profile from batches: names their frames, adds their rows and balances the books. It may run on
 * another thread than the one that fills the batches.
 */
#pragma once

#include "records/batch.h"

struct builder;

/* Both are borrowed. The profile must have its events. */
struct builder *builder_new(struct profile *profile, struct dsos *dsos);
void builder_free(struct builder *builder);
DEFINE_AUTO(struct builder, builder_free)

/* Takes the batches, which must be sealed. It can be slow: naming may read debug files or ask a server. */
void builder_add(struct builder *builder, batch_list *batches);
/* Call before the profile is used: it adds batches that wait, and JIT names that came late. */
void builder_settle(struct builder *builder, bool last);
/* After builder_settle(): goes on in another profile with the same events, to which the totals carry over. */
void builder_move(struct builder *builder, struct profile *profile);
/* After the last builder_settle(): sentences on how to get names for the code that has none. */
const strvec *builder_advice(const struct builder *builder);
