#include "base/vec.h"

#include "base/strbuf.h"

void *vec_grow(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
	*capacity = MAX(wanted, *capacity + *capacity / 2 + 4);
	return mem_resize(items, *capacity, item_size);
}

void strvec_split(strvec *vec, const char *text, const char *separators)
{
	while (*(text += strspn(text, separators))) {
		size_t length = strcspn(text, separators);

		vec_push(vec, mem_string_n(text, length));
		text += length;
	}
}

char *strvec_join(const strvec *vec, const char *separator)
{
	struct strbuf joined = { 0 };

	vec_for_each(item, vec) {
		strbuf_add(&joined, item == vec->items ? "" : separator);
		strbuf_add(&joined, *item);
	}
	return strbuf_take(&joined);
}

bool strvec_has(const strvec *vec, const char *text)
{
	vec_for_each(item, vec)
		if (strcmp(*item, text) == 0)
			return true;
	return false;
}

static int compare_strings(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

void strvec_sort(strvec *vec)
{
	vec_sort(vec, compare_strings);
}

void strvec_free(strvec *vec)
{
	vec_for_each(item, vec)
		free(*item);
	vec_free(vec);
}
