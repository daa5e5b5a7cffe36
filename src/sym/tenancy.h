/* Generated code comes and goes, so one address can hold many functions. This picks the sampled one. */
#pragma once

#include "sym/inquiry.h"

/* A function's stay at an address. */
struct tenant {
	u64 start, size;
	u64 arrival;
	u64 departure; /* 0 if it has not been seen to leave */
	u64 name_hash;
	u64 ticket; /* for the source of names to find it again by */
};

struct tenancy {
	struct tenant chosen; /* size 0 if there is none */
	u64 later_name_hash;  /* of one that arrived while the place was sampled; 0 if none did */
	bool has_several_later;
};

/*
 * Offers a tenant to the questions that it covers; `tenancies` has one for each question. Of two with one
 * arrival the later offer wins. `grace` is how long after it first ran code may have been announced.
 */
void tenancy_offer(const struct inquiry *inquiry, struct tenancy *tenancies, const struct tenant *tenant,
		   u64 grace);
/* The question's tenant, or NULL. If there were several, it marks the place as ambiguous. */
const struct tenant *tenancy_settle(const struct tenancy *tenancy, struct place *place);
