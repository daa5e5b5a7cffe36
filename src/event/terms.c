#include "event/terms.h"

#include "base/text.h"
#include "event/aux_events.h"
#include "event/generic.h"
#include "event/topdown.h"

static const char *const common_terms[] = { "name", "period", "freq", "config", "config1", "config2" };

/* perf has these, and tally does not. */
static const char *const refused_terms[] = {
	"aux-output", "aux-sample-size", "branch_type", "call-graph", "config3",
	"inherit",    "max-stack",	 "metric-id",	"no-inherit", "no-overwrite",
	"nr",	      "overwrite",	 "percore",	"stack-size", "time",
};

struct encoder {
	struct pmu *pmu; /* or NULL */
	const term_list *typed;
	struct event *event;
	struct perf_event_attr *attr;
	bool has_named_event;
};

static bool is_one_of(const char *name, const char *const *names, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (text_equal(name, names[i]))
			return true;
	return false;
}

static u64 *config_field(struct perf_event_attr *attr, unsigned int number)
{
	u64 *fields[] = { &attr->config, &attr->config1, &attr->config2 };

	return number < ARRAY_SIZE(fields) ? fields[number] : NULL;
}

static struct error *missing_value(const struct term *term)
{
	return token_error(term->key, "the term '%s' needs a value", term->key.text);
}

static struct error *apply_common(struct encoder *encoder, const struct term *term)
{
	const char *key = term->key.text, *config_number = text_after(key, "config");
	u64 value;

	if (!term->value.text)
		return missing_value(term);
	if (text_equal(key, "name")) {
		free(encoder->event->name);
		encoder->event->name = mem_string(term->value.text);
		return NULL;
	}
	TRY(token_to_number(term->value, &value));
	if (config_number) {
		u64 *field = config_field(encoder->attr, strtoul(config_number, NULL, 10));

		*field = encoder->pmu ? *field | value : value;
		return NULL;
	}
	encoder->attr->freq = text_equal(key, "freq");
	encoder->attr->sample_period = value;
	return NULL;
}

static struct error *apply_format(struct encoder *encoder, const struct term *term, struct pmu_format format)
{
	u64 *field = config_field(encoder->attr, format.config);
	u64 limit = pmu_format_limit(format), value = 1;

	if (!field)
		return token_error(term->key, "'%s' is in config%u, which tally cannot set", term->key.text,
				   format.config);
	if (term->value.text)
		TRY(token_to_number(term->value, &value));
	else if (limit > 1)
		return missing_value(term);
	if (value > limit)
		return token_error(term->value, "'%s' is at most %llu (%#llx)", term->key.text, limit, limit);
	/* The value's bits go to the format's, lowest first. As in perf, they add to those that are set. */
	for (u64 bits = format.bits; value; value >>= 1, bits &= bits - 1)
		if (value & 1)
			*field |= bits & -bits;
	return NULL;
}

static struct error *unknown_term(const struct encoder *encoder, const struct term *term)
{
	AUTO_STRVEC strvec known = { 0 };
	AUTO_STRBUF struct strbuf hint = { 0 };
	const char *key = term->key.text;

	if (is_one_of(key, refused_terms, ARRAY_SIZE(refused_terms)))
		return token_error(term->key, "'%s' is a term of perf's that tally does not have", key);
	if (encoder->pmu)
		pmu_format_names(encoder->pmu, &known);
	for (size_t i = 0; i < ARRAY_SIZE(common_terms); i++)
		vec_push(&known, mem_string(common_terms[i]));
	vec_for_each(name, &known)
		strbuf_format(&hint, "%s%s", hint.length ? ", " : "The terms are ", *name);
	strbuf_add_char(&hint, '.');
	if (!encoder->pmu)
		return token_suggest(token_error(term->key, "unknown term '%s'", key), key, &known,
				     hint.text);
	vec_for_each(name, pmu_event_names(encoder->pmu))
		vec_push(&known, mem_string(*name));
	return token_suggest(token_error(term->key, "%s has no term or event '%s'", encoder->pmu->name, key),
			     key, &known, hint.text);
}

static struct error *apply_setting(struct encoder *encoder, const struct term *term)
{
	struct pmu_format format;

	if (is_one_of(term->key.text, common_terms, ARRAY_SIZE(common_terms)))
		return apply_common(encoder, term);
	if (encoder->pmu && pmu_read_format(encoder->pmu, term->key.text, &format))
		return apply_format(encoder, term, format);
	return unknown_term(encoder, term);
}

static bool was_typed(const struct encoder *encoder, const char *key)
{
	vec_for_each(term, encoder->typed)
		if (text_equal(term->key.text, key))
			return true;
	return false;
}

static struct error *apply_definition(struct encoder *encoder, struct token name, const char *definition)
{
	AUTO_VALUE(syntax_free) struct syntax syntax = { 0 };

	TRY(syntax_parse_terms(&syntax, definition));
	vec_for_each(term, &syntax.terms) {
		/* "?" is a parameter, which the user's own term fills in. */
		if (!term->value.text || !text_equal(term->value.text, "?"))
			TRY(apply_setting(encoder, term));
		else if (!was_typed(encoder, term->key.text))
			return token_error(name, "it needs the term %s=VALUE", term->key.text);
	}
	return NULL;
}

static struct error *apply_named_event(struct encoder *encoder, struct token name)
{
	AUTO_VALUE(pmu_event_free) struct pmu_event named = { 0 };
	struct generic_event generic;

	if (encoder->has_named_event)
		return token_hint(
			token_error(name, "'%s' is a second event between the same slashes", name.text),
			"Give each event its own %s/.../.", encoder->pmu->name);
	encoder->has_named_event = true;
	if (!pmu_read_event(encoder->pmu, name.text, &named))
		return error_system(errno, "cannot read %s/events/%s", encoder->pmu->folder, name.text);
	if (named.unit) {
		free(encoder->event->unit);
		encoder->event->unit = MOVE(named.unit);
	}
	encoder->event->scale = named.scale;
	if (encoder->pmu->core)
		encoder->event->stands_for =
			generic_find(name.text, &generic) ? generic.name : topdown_name(name.text);
	return error_prefix(apply_definition(encoder, name, named.terms), "%s/%s/", encoder->pmu->name,
			    name.text);
}

/* cpu/r1a/, or cpu_core/cycles/ where sysfs does not define it. */
static bool apply_generic(struct encoder *encoder, const char *name)
{
	struct generic_event generic;
	u64 raw;

	if (generic_parse_raw(name, &raw)) {
		encoder->attr->config |= raw;
		return true;
	}
	if (!encoder->pmu->core || !generic_find(name, &generic) || !generic_is_hardware(&generic))
		return false;
	encoder->attr->type = generic.type;
	encoder->attr->config = generic.config;
	return true;
}

static struct error *apply_typed(struct encoder *encoder, const struct term *term)
{
	struct pmu *pmu = encoder->pmu;
	struct pmu_format format;

	if (pmu && term->value.text && text_equal(term->key.text, "event") &&
	    pmu_has_event(pmu, term->value.text))
		return apply_named_event(encoder, term->value);
	if (pmu && !term->value.text && !pmu_read_format(pmu, term->key.text, &format)) {
		if (pmu_has_event(pmu, term->key.text))
			return apply_named_event(encoder, term->key);
		if (apply_generic(encoder, term->key.text))
			return NULL;
	}
	return apply_setting(encoder, term);
}

static struct error *apply_defaults(struct encoder *encoder)
{
	AUTO_FREE char *defaults = aux_default_terms(encoder->pmu);
	AUTO_VALUE(syntax_free) struct syntax syntax = { 0 };

	if (!*defaults || was_typed(encoder, "config"))
		return NULL;
	TRY(syntax_parse_terms(&syntax, defaults));
	vec_for_each(term, &syntax.terms)
		if (!was_typed(encoder, term->key.text))
			TRY(apply_setting(encoder, term));
	return NULL;
}

struct error *terms_apply(const term_list *terms, struct pmu *pmu, struct event *event)
{
	struct encoder encoder = { pmu, terms, event, &vec_last(&event->parts).attr, false };

	vec_for_each(term, terms)
		TRY(apply_typed(&encoder, term));
	return pmu ? apply_defaults(&encoder) : NULL;
}

const char *terms_name_config(struct pmu *pmu, u64 config)
{
	vec_for_each(name, pmu_kernel_event_names(pmu)) {
		AUTO_VALUE(event_free) struct event event = { 0 };
		struct perf_event_attr attr = { 0 };
		struct encoder encoder = { pmu, &(term_list){ 0 }, &event, &attr, false };
		AUTO(error_free)
		struct error *err = apply_named_event(&encoder, (struct token){ *name, *name, 0 });

		if (!err && attr.config == config)
			return *name;
	}
	return NULL;
}
