/* The columns of a report, as one table: what --sort and --fields can name. */
#pragma once

#include "base/error.h"
#include "base/map.h"
#include "model/profile.h"

enum key_kind {
	KEY_OF_LABELS,
	KEY_OF_FRAME,
	/* The rest are sums. They order entries, largest first, and do not tell them apart. */
	KEY_SHARE,
	KEY_CHILDREN_SHARE,
	KEY_SAMPLES,
	KEY_PERIOD,
	KEY_MILLISECONDS,
};

/* Set `profile`, and leave the rest zero. */
struct key_context {
	const struct profile *profile;
	struct map task_names; /* filled on first use */
};

struct sort_key {
	const char *name;
	const char *title;
	enum key_kind kind;
	/*
	 * Appends the cell of a frame or a label set, unescaped. Two cells are the same if their texts and
	 * the numbers that this returns are.
	 */
	u64 (*format)(const struct sort_key *key, struct key_context *context, u32 subject,
		      struct strbuf *out);
	u32 label;
	const char *reads; /* the name of its label, if that is not its own */
	const char *like;  /* for an end of a branch: the key whose cell that frame gets */
	void (*describe)(u64 number, struct strbuf *out); /* for a label whose number stands for a text */
	int width;					  /* the least; the title's length is a least too */
	bool by_number;					  /* ordered by that number, not by text */
	bool needs_lines;				  /* source lines must be looked up first */
	bool times_samples;				  /* it shows that number times the entry's samples */
	const char *remedy;				  /* for a recording without its label */
	bool ragged;					  /* as the last column, perf does not pad it */
};

typedef VEC(struct sort_key) sort_keys;

#define NO_VALUE "-"

/* The label that rewrite_label_parents() adds. */
#define PARENT_LABEL "parent"
/* The labels that reading a perf.data adds, if a key needs them. */
#define TRACE_LABEL "trace"
#define TIME_LABEL "time"
#define WEIGHT_LABEL "local_weight"
/* Stands for each field of the event's tracepoint, whose labels are a dot and the field's name. */
#define TRACE_FIELDS_KEY "trace_fields"

static inline bool sort_key_is_sum(const struct sort_key *key)
{
	return key->kind >= KEY_SHARE;
}

/*
 * Appends the keys in a list such as "comm,dso", less those that `out` has. As in perf, a name may be cut
 * short. Any label of the profile is a key too.
 */
MUST_CHECK struct error *sort_keys_parse(const struct profile *profile, const char *list, sort_keys *out);
/* The built-in key that `name` is, or is short for; or NULL. */
const struct sort_key *sort_key_built_in(const char *name);
/* Whether any of the built-in keys among `names` shows this label. */
bool sort_keys_read(const strvec *names, const char *label);
/* A key's `format` for a label that is shown as it is. */
u64 sort_key_format_label(const struct sort_key *key, struct key_context *context, u32 labels,
			  struct strbuf *out);
/* The name of sort_key_built_in(), or "". */
const char *sort_key_whole_name(const char *name);
/* The index of the key with this whole name, or -1. */
int sort_keys_find(const sort_keys *keys, const char *name);
/* How much of a cell's text is the same in every profile, and in every part of one. */
size_t sort_key_lasting_length(const struct sort_key *key, const char *text);
/* Whether the label is a field of the event's tracepoint. */
bool sort_key_is_field_of(const struct profile *profile, const struct profile_event *event,
			  const char *label);
void key_context_free(struct key_context *context);

/* Tells apart functions of one name: those in two files, overloads, static ones. Not a JIT's versions. */
u64 frame_function_identity(const struct profile *profile, u32 frame);
/* Appends "file.c:12". False if the frame has no source line. */
bool frame_add_source_line(const struct profile *profile, u32 frame, struct strbuf *out);
