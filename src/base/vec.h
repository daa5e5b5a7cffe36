/* Growing arrays of any type. All zero is an empty one. Growth moves the items, so keep only indexes. */
#pragma once

#include <string.h>

#include "base/cleanup.h"
#include "base/mem.h"

#define VEC(type)                \
	struct {                 \
		type *items;     \
		size_t count;    \
		size_t capacity; \
	}

/* Returns storage for at least `wanted` items. For the macros below. */
ALLOCATES void *vec_grow(void *items, size_t *capacity, size_t wanted, size_t item_size);

#define vec_item_size(vec) sizeof(__typeof__(*(vec)->items))

#define vec_reserve(vec, wanted)                     \
	((vec)->items && (wanted) <= (vec)->capacity \
		 ? (void)0                           \
		 : (void)((vec)->items =             \
				  vec_grow((vec)->items, &(vec)->capacity, wanted, vec_item_size(vec))))

/* Appends a value, which may be a compound literal. */
#define vec_push(vec, ...)                                         \
	({                                                         \
		__typeof__(*(vec)->items) pushed_ = (__VA_ARGS__); \
		vec_reserve(vec, (vec)->count + 1);                \
		(vec)->items[(vec)->count++] = pushed_;            \
		(void)0;                                           \
	})

/* Appends `added` zeroed items and gives the address of the first. */
#define vec_extend(vec, added)                                                       \
	({                                                                           \
		size_t added_ = (added);                                             \
		vec_reserve(vec, (vec)->count + added_);                             \
		memset((vec)->items + (vec)->count, 0, vec_item_size(vec) * added_); \
		(vec)->count += added_;                                              \
		(vec)->items + (vec)->count - added_;                                \
	})

#define vec_last(vec) ((vec)->items[(vec)->count - 1])

/* `item` points at each item in turn. */
#define vec_for_each(item, vec)                                                                          \
	for (__typeof__(*(vec)->items) *item = (vec)->items; item && item < (vec)->items + (vec)->count; \
	     item++)

/* Removes every item equal to `value`, and keeps the order of the rest. */
#define vec_remove_value(vec, value)                            \
	({                                                      \
		size_t kept_ = 0;                               \
		vec_for_each(item_, vec)                        \
			if (*item_ != (value))                  \
				(vec)->items[kept_++] = *item_; \
		(void)((vec)->count = kept_);                   \
	})

/* The rest move down. */
#define vec_remove_first(vec) \
	((void)memmove((vec)->items, (vec)->items + 1, --(vec)->count * vec_item_size(vec)))

/* In a vector that is sorted by `member`: the number of items in which that is at most `value`. */
#define vec_count_up_to(vec, member, value)                          \
	({                                                           \
		size_t low_ = 0;                                     \
		for (size_t high_ = (vec)->count; low_ < high_;) {   \
			size_t middle_ = low_ + (high_ - low_) / 2;  \
			if ((vec)->items[middle_].member <= (value)) \
				low_ = middle_ + 1;                  \
			else                                         \
				high_ = middle_;                     \
		}                                                    \
		low_;                                                \
	})

#define vec_sort(vec, compare) \
	((vec)->count > 1 ? qsort((vec)->items, (vec)->count, vec_item_size(vec), compare) : (void)0)

#define vec_free(vec) (free((vec)->items), (vec)->items = NULL, (void)((vec)->count = (vec)->capacity = 0))

/* Frees a local vector's storage, not what its items point at. `items` comes first, so free's guard fits. */
#define AUTO_VEC AUTO_FREE

/* A vector that owns its strings. */
typedef VEC(char *) strvec;

/* Appends a copy of each non-empty piece of `text` between any of `separators`. */
void strvec_split(strvec *vec, const char *text, const char *separators);
/* The caller frees it. */
char *strvec_join(const strvec *vec, const char *separator);
bool strvec_has(const strvec *vec, const char *text);
void strvec_sort(strvec *vec);
void strvec_free(strvec *vec);
#define AUTO_STRVEC AUTO_VALUE(strvec_free)
