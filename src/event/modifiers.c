#include "event/modifiers.h"

enum {
	MOST_PRECISE = 3
};

static struct token letter_at(struct token letters, const char *letter)
{
	letters.offset += letter - letters.text;
	return letters;
}

static bool has(struct token letters, char letter)
{
	return strchr(letters.text, letter) != NULL;
}

struct error *modifiers_check(struct token letters)
{
	for (const char *at = letters.text; *at; at++) {
		struct token letter = letter_at(letters, at);

		if (*at == 'R')
			return token_error(letter,
					   "R (retirement latency) is a modifier of perf's that tally lacks");
		if (!strchr(MODIFIER_LETTERS, *at))
			return token_hint(token_error(letter, "unknown modifier '%c'", *at),
					  "The modifiers are u, k, h, I, G, H, p, P, S, D, W, e and b.");
		if (*at != 'p' && strchr(letters.text, *at) != at)
			return token_error(letter, "the modifier '%c' is given twice", *at);
	}
	return NULL;
}

/* The first of u, k and h to be given excludes the other modes; later ones add a mode. So do G and H. */
static void choose_modes(struct token letters, const struct event *event, struct perf_event_attr *attr)
{
	if (strpbrk(letters.text, "ukh") && !event->has_privilege_modifier)
		attr->exclude_user = attr->exclude_kernel = attr->exclude_hv = 1;
	attr->exclude_user &= !has(letters, 'u');
	attr->exclude_kernel &= !has(letters, 'k');
	attr->exclude_hv &= !has(letters, 'h');

	if (has(letters, 'p') || (has(letters, 'u') && !event->has_guest_modifier))
		attr->exclude_guest = 1;
	if (strpbrk(letters.text, "GH") && !event->has_guest_modifier)
		attr->exclude_guest = attr->exclude_host = 1;
	attr->exclude_guest &= !has(letters, 'G');
	attr->exclude_host &= !has(letters, 'H');
}

static struct error *raise_precision(struct token letters, struct perf_event_attr *attr)
{
	for (const char *at = letters.text; (at = strchr(at, 'p')); at++) {
		if (attr->precise_ip == MOST_PRECISE)
			return token_error(letter_at(letters, at), "the greatest precision is ppp");
		attr->precise_ip++;
	}
	return NULL;
}

struct error *modifiers_apply_to_member(struct token letters, struct event *event, bool is_leader)
{
	if (!letters.text)
		return NULL;
	TRY(modifiers_check(letters));
	vec_for_each(part, &event->parts) {
		choose_modes(letters, event, &part->attr);
		TRY(raise_precision(letters, &part->attr));
		part->attr.exclude_idle |= has(letters, 'I');
		part->attr.pinned |= is_leader && has(letters, 'D');
		part->attr.exclusive |= is_leader && has(letters, 'e');
	}
	event->has_privilege_modifier |= strpbrk(letters.text, "ukh") != NULL;
	event->has_guest_modifier |= strpbrk(letters.text, "GH") != NULL;
	event->most_precise |= has(letters, 'P');
	event->sample_read |= has(letters, 'S');
	event->weak_group |= has(letters, 'W');
	event->prefers_bpf |= has(letters, 'b');
	return NULL;
}

struct error *modifiers_apply(struct token letters, struct event *event)
{
	if (!letters.text)
		return NULL;
	if (has(letters, 'W'))
		return token_hint(
			token_error(letter_at(letters, strchr(letters.text, 'W')), "W is for groups"),
			"Write it as in {cycles,instructions}:W.");
	/* As in perf, any modifier on an event drops the default of leaving guests out. */
	vec_for_each(part, &event->parts)
		part->attr.exclude_guest = 0;
	return modifiers_apply_to_member(letters, event, true);
}
