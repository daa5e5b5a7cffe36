#include "sym/inquiry.h"

#include <elf.h>

struct inquiry inquiry_of_places(struct place *places, size_t count, struct intern *strings)
{
	struct inquiry inquiry = { .strings = strings };

	for (size_t i = 0; i < count; i++)
		vec_push(&inquiry.questions, (struct question){ places[i].offset, &places[i] });
	inquiry_sort(&inquiry);
	return inquiry;
}

static int compare_questions(const void *a, const void *b)
{
	return COMPARE(((const struct question *)a)->address, ((const struct question *)b)->address);
}

void inquiry_sort(struct inquiry *inquiry)
{
	vec_sort(&inquiry->questions, compare_questions);
}

void inquiry_drop_named(struct inquiry *inquiry)
{
	size_t kept = 0;

	vec_for_each(question, &inquiry->questions)
		if (!question->place->name && !question->place->ambiguous)
			inquiry->questions.items[kept++] = *question;
	inquiry->questions.count = kept;
}

void inquiry_free(struct inquiry *inquiry)
{
	vec_free(&inquiry->questions);
}

const char *inquiry_keep(const struct inquiry *inquiry, const char *text)
{
	return effort_keep(inquiry->effort, inquiry->strings, text);
}

void question_answer(const struct question *question, const char *name, u64 start, u64 size)
{
	struct place *place = question->place;

	place->name = name;
	place->start = place->offset - (question->address - start);
	place->size = size;
}

static int binding_rank(int binding)
{
	return binding == STB_GLOBAL ? 2 : binding != STB_WEAK;
}

bool alias_is_better(const char *name, int binding, const char *other, int other_binding)
{
	int order = COMPARE(binding_rank(binding), binding_rank(other_binding));

	order = order ?: COMPARE(strspn(other, "_"), strspn(name, "_"));
	return (order ?: COMPARE(strlen(name), strlen(other))) > 0;
}
