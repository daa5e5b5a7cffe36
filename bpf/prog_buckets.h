/* The buckets of a histogram of run times: 16 to each doubling, so a bucket's middle is off by 3% at most. */
#pragma once

enum {
	PROG_BUCKET_BITS = 4,
	PROG_BUCKETS = (32 - PROG_BUCKET_BITS + 1) << PROG_BUCKET_BITS, /* up to 2^32 ns */
};

static inline __attribute__((always_inline)) __u32 prog_bucket_of(__u64 ns)
{
	__u32 shift = 0;

	if (ns >> 32)
		return PROG_BUCKETS - 1;
	for (__u32 step = 16; step; step /= 2)
		if (ns >> (shift + step) >> PROG_BUCKET_BITS)
			shift += step;
	return (shift << PROG_BUCKET_BITS) + (ns >> shift);
}

/* The least time in a bucket. */
static inline __u64 prog_bucket_start(__u32 bucket)
{
	__u32 shift = bucket >> PROG_BUCKET_BITS ? (bucket >> PROG_BUCKET_BITS) - 1 : 0;

	return (__u64)(bucket - (shift << PROG_BUCKET_BITS)) << shift;
}
