/* What pprof has no field for travels in comments. `go tool pprof` hides those that start with '#'. */
#include "base/text.h"
#include "store/pprof_format.h"

#define FOREIGN_COMMENT "# converted"

static void format_attr(const struct perf_event_attr *attr, struct strbuf *out)
{
	const u8 *bytes = (const u8 *)attr;
	size_t size = sizeof(*attr);

	while (size && !bytes[size - 1])
		size--;
	for (size_t i = 0; i < size; i++)
		strbuf_format(out, "%02x", bytes[i]);
}

static void format_event(const struct profile *profile, u32 index, strvec *out)
{
	const struct profile_event *event = &profile->events.items[index];
	u64 left_out = profile_left_out(profile, index);
	AUTO_STRBUF struct strbuf line = { 0 };

	strbuf_format(&line, "# event %u leader=%u stacks=%d uncounted=%d due=%llu", index, event->leader,
		      event->has_stacks, event->uncounted, event->due);
	if (left_out)
		strbuf_format(&line, " left_out=%llu", left_out);
	if (event->attr.size) {
		strbuf_add(&line, " attr=");
		format_attr(&event->attr, &line);
	}
	vec_push(out, strbuf_take(&line));
	if (event->field_labels)
		vec_push(out,
			 mem_format("# fields %u %s", index, profile_text(profile, event->field_labels)));
	if (event->group_name)
		vec_push(out, mem_format("# group %u %s", index, profile_text(profile, event->group_name)));
	for (int reason = 0; reason < LOSS_REASON_COUNT; reason++)
		if (event->lost[reason])
			vec_push(out, mem_format("# lost %u %llu %s", index, event->lost[reason],
						 loss_kinds[reason].name));
}

void pprof_comments_format(const struct profile *profile, strvec *out)
{
	vec_for_each(fact, &profile->header)
		vec_push(out, mem_format("# header %s : %s", profile_text(profile, fact->name),
					 profile_text(profile, fact->value)));
	if (profile->foreign)
		vec_push(out, mem_string(FOREIGN_COMMENT));
	for (u32 i = 0; i < profile->events.count; i++)
		format_event(profile, i, out);
}

static void parse_attr(const char *hex, struct perf_event_attr *attr)
{
	u8 *bytes = (u8 *)attr;

	for (size_t i = 0; i < sizeof(*attr) && hex[0] && hex[1]; i++, hex += 2)
		bytes[i] = strtoul((char[]){ hex[0], hex[1], '\0' }, NULL, 16);
	attr->size = sizeof(*attr);
}

static void parse_event(struct profile *profile, struct profile_event *event, const char *terms)
{
	AUTO_STRVEC strvec words = { 0 };
	const char *value;

	strvec_split(&words, terms, " ");
	vec_for_each(word, &words) {
		if ((value = text_after(*word, "leader=")) &&
		    strtoull(value, NULL, 10) < profile->events.count)
			event->leader = strtoul(value, NULL, 10);
		else if ((value = text_after(*word, "stacks=")))
			event->has_stacks = *value == '1';
		else if ((value = text_after(*word, "uncounted=")))
			event->uncounted = *value == '1';
		else if ((value = text_after(*word, "due=")))
			event->due = strtoull(value, NULL, 10);
		else if ((value = text_after(*word, "left_out=")))
			event->left_out = strtoull(value, NULL, 10);
		else if ((value = text_after(*word, "attr=")))
			parse_attr(value, &event->attr);
	}
}

static void parse_loss(struct profile_event *event, const char *text)
{
	char *name;
	u64 count = strtoull(text, &name, 10);
	int reason = LOSS_OTHER;

	for (int known = 0; *name && known < LOSS_REASON_COUNT; known++)
		if (text_equal(name + 1, loss_kinds[known].name))
			reason = known;
	event->lost[reason] += count;
}

static void parse_fact(struct profile *profile, const char *text)
{
	const char *separator = strstr(text, " : ");

	if (separator) {
		AUTO_FREE char *name = mem_string_n(text, separator - text);
		struct profile_fact fact = { profile_string(profile, name),
					     profile_string(profile, separator + 3) };

		vec_push(&profile->header, fact);
	}
}

/* The event whose index follows `prefix` in `comment`, or NULL. */
static struct profile_event *event_after(struct profile *profile, const char *comment, const char *prefix,
					 char **rest)
{
	const char *number = text_after(comment, prefix);
	u64 index = number ? strtoull(number, rest, 10) : UINT64_MAX;

	return index < profile->events.count ? &profile->events.items[index] : NULL;
}

void pprof_comment_parse(struct profile *profile, const char *comment)
{
	const char *fact = text_after(comment, "# header ");
	struct profile_event *event;
	char *rest = NULL;

	if (text_equal(comment, FOREIGN_COMMENT))
		profile->foreign = true;
	else if (fact)
		parse_fact(profile, fact);
	else if ((event = event_after(profile, comment, "# event ", &rest)))
		parse_event(profile, event, rest);
	else if ((event = event_after(profile, comment, "# lost ", &rest)))
		parse_loss(event, rest);
	else if ((event = event_after(profile, comment, "# fields ", &rest)) && *rest)
		event->field_labels = profile_string(profile, rest + 1);
	else if ((event = event_after(profile, comment, "# group ", &rest)) && *rest)
		event->group_name = profile_string(profile, rest + 1);
}
