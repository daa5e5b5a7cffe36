/* Names batches once, for any number of windows. For one thread at a time. */
#pragma once

#include "records/builder.h"

/* The profile that a window is filling. */
typedef VEC(struct profile *) profile_list;

struct watch_names {
	struct profile *blank; /* has the events and the header */
	struct profile *named; /* what the windows have yet to get */
	u64 renewed_at;
	struct builder *builder;
	u64 rate;		   /* the most samples that a second should bring */
	size_t window_limit;	   /* bytes */
	struct event_books *books; /* by event */
	profile_list windows;	   /* borrowed; change it only after watch_names_hand_out() */
};

/* Takes `blank`. */
void watch_names_open(struct watch_names *names, struct profile *blank, struct dsos *dsos);
void watch_names_close(struct watch_names *names);
/* An empty profile with the events and the header. */
struct profile *watch_names_new_profile(const struct watch_names *names);
/* Takes the batches. */
void watch_names_add(struct watch_names *names, batch_list *batches);
/* Gives each window all that was added and that it has not had. */
void watch_names_hand_out(struct watch_names *names);
/* The books of all events together, since the start. They never fall. */
struct profile_event watch_names_totals(const struct watch_names *names);
