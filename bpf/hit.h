/* What the program on tracepoints and collect/sample_bpf_hits.c share. Include it after bpf/sample.h. */
#pragma once

enum {
	HIT_TEXT_SIZE = 256, /* with its NUL; a longer string is cut */
	HIT_TEXT_WORDS = HIT_TEXT_SIZE / sizeof(u64),
	HIT_KEY_LIMIT = 8,
	HIT_TEST_LIMIT = 64,
	/* A test leads to another by its index, or to one of these. */
	HIT_PASSES = HIT_TEST_LIMIT,
	HIT_FAILS,
};

enum hit_source {
	HIT_UNSIGNED,
	HIT_SIGNED,
	HIT_TASK_ID, /* common_pid, whose place in the record a program cannot read */
	HIT_CPU,
	HIT_FIRST_TEXT,
	HIT_CHARACTERS = HIT_FIRST_TEXT,
	HIT_LOCATED,  /* __data_loc: the field has the string's offset and size */
	HIT_RELATIVE, /* __rel_loc: the same, from the field's end */
	HIT_POINTED,  /* char *, in the kernel or in the task */
	HIT_TASK_NAME,
};

struct hit_field {
	u16 offset, size;
	u32 source;
};

/* A number, sign-extended, or a string and then zeros. */
union hit_value {
	u64 words[HIT_TEXT_WORDS];
	char text[HIT_TEXT_SIZE];
};

/* How many of those words a field's value can fill. */
UNWIND_INLINE u32 hit_words(const struct hit_field *field)
{
	if (field->source < HIT_FIRST_TEXT)
		return 1;
	bool is_bounded = field->source == HIT_CHARACTERS || field->source == HIT_TASK_NAME;

	return is_bounded && field->size < HIT_TEXT_SIZE ? field->size / sizeof(u64) + 1 : HIT_TEXT_WORDS;
}

enum hit_relation {
	HIT_EQUAL,
	HIT_LESS,
	HIT_GREATER,
	HIT_SHARES_BITS,
	HIT_MATCHES,
};

/* Bit N of a state means that the first N characters of the pattern, stars aside, have been matched. */
struct hit_glob {
	u64 advance[256]; /* by character: the states that it leads on from */
	u64 stay;	  /* the states that a star follows */
	u64 matched;
};

struct hit_test {
	struct hit_field field;
	u16 relation;
	u8 next[2]; /* if it is false, and if it is true */
	union {
		union hit_value value;
		struct hit_glob glob;
	};
};

/* One for each event. */
struct hit_plan {
	u32 enabled;
	u32 first_test;	 /* or HIT_PASSES */
	u32 tests_start; /* where its own begin among all events' */
	u32 key_count;
	struct hit_field keys[HIT_KEY_LIMIT];
};

/* MESSAGE_VALUES: those of the keys, each in hit_words(), for the next MESSAGE_SAMPLE from its CPU. */
struct hit_values {
	struct sample_message message;
	u64 words[(HIT_KEY_LIMIT + 1) * HIT_TEXT_WORDS];
};
