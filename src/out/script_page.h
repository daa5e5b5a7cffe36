/*
 * Entries of `script` that wait to be written. Naming is cheap only in bulk, so their text has holes for the
 * frames, which are filled once all of the page's frames have names.
 */
#pragma once

#include "out/script.h"
#include "records/branch.h"

/* `frame` is any number that script_page_write() can turn into a frame of the profile. */
struct script_place {
	u64 address;
	u32 frame;
	bool is_return_address; /* the frame's offset is one less */
	bool is_kernel_caller;	/* of the place before it */
};

struct script_branch {
	struct branch branch;
	u32 from_frame, to_frame;
};

/* Only the members that `fields` calls for are read. */
struct script_entry {
	u32 fields;
	const char *comm, *event, *trace, *cgroup;
	s32 pid, tid, cpu;
	u64 time, period, weight, data_source;
	struct script_place address;
	bool names_address;
	const struct script_name *data_name; /* its name if it lies in data, and so has no frame */
	u32 leaf;			     /* the frame that filters look at */
	bool has_chain;
	const struct script_place *places; /* the chain, or else the sample's one address */
	size_t depth;
	const struct script_branch *branches;
	size_t branch_count;
	const char *record; /* for a record that is no sample: its text, which follows the time */
};

enum hole_kind {
	HOLE_IN_CHAIN,
	HOLE_IN_LINE,
	HOLE_NAME_ONLY, /* without the address */
	HOLE_FILTER,	/* starts an entry that is left out unless the filter takes this frame */
	HOLE_NO_FILTER,
	HOLE_TIME, /* in `address`; it is shown relative to that of an entry that the filter has taken */
};

struct script_hole {
	u64 address;
	u32 frame;
	u32 at : 27; /* in the text */
	u32 kind : 3;
	u32 is_return_address : 1;
	u32 is_kernel_caller : 1;
};

/* Set the first three members, and leave the rest zero. */
struct script_page {
	const struct script_style *style;
	const struct profile *profile;
	FILE *out;
	long event_width, source_width;
	const struct dsos *recorded; /* of a perf.data, or NULL */

	struct strbuf text;
	VEC(struct script_hole) holes;
	VEC(u32) hole_fields; /* for each hole */
	u64 time_base;

	struct script_filling *fillings; /* a cache */
	struct strbuf filling_texts;
	struct strbuf output;
};

void script_page_add(struct script_page *page, const struct script_entry *entry);
/* A page must be written before this reaches 128 MiB. */
size_t script_page_size(const struct script_page *page);
/* Empties the page. `frames` maps its frames to the profile's; NULL if they are the profile's. */
MUST_CHECK struct error *script_page_write(struct script_page *page, const u32 *frames);
void script_page_free(struct script_page *page);

/* For script_line.c and script_json.c, which lay an entry out. */
void script_page_add_hole(struct script_page *page, enum hole_kind kind, u32 fields,
			  struct script_place place);
void script_page_add_time(struct script_page *page, u64 time);
void script_line_add(struct script_page *page, const struct script_entry *entry);
void script_json_add(struct script_page *page, const struct script_entry *entry);
void script_line_add_time(u64 time, bool nanoseconds, struct strbuf *out);

/* One function at a frame: its own, or one that was inlined there. */
struct script_name {
	const char *symbol; /* NULL if it has no name */
	u64 offset;	    /* into the frame's own function */
	const char *file;
	const char *source; /* as "file.c:12", or NULL */
	bool inlined;
};

/* Each appends what follows a frame's address. */
void script_line_add_name(const struct script_name *name, u32 fields, struct strbuf *out);
void script_json_add_name(const struct script_name *name, u32 fields, struct strbuf *out);
/* As perf has them, or "". */
const char *script_branch_type(const struct branch *branch);
const char *script_branch_speculation(const struct branch *branch);
