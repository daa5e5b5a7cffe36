#include "records/order.h"

static bool precedes(const struct order_entry *a, const struct order_entry *b)
{
	return a->time != b->time ? a->time < b->time : a->sequence < b->sequence;
}

void order_add(struct order *order, u64 time, void *item)
{
	order_add_ranked(order, time, order->added++, item);
}

void order_add_ranked(struct order *order, u64 time, u64 rank, void *item)
{
	struct order_entry entry = { time, rank, item };
	size_t at = order->heap.count;

	vec_push(&order->heap, entry);
	struct order_entry *heap = order->heap.items;

	for (; at && precedes(&entry, &heap[(at - 1) / 2]); at = (at - 1) / 2)
		heap[at] = heap[(at - 1) / 2];
	heap[at] = entry;
}

void *order_take(struct order *order, u64 until)
{
	struct order_entry *heap = order->heap.items;

	if (!order->heap.count || heap[0].time > until)
		return NULL;
	void *item = heap[0].item;
	size_t count = --order->heap.count, at = 0;

	for (size_t child = 1; child < count; at = child, child = 2 * at + 1) {
		if (child + 1 < count && precedes(&heap[child + 1], &heap[child]))
			child++;
		if (!precedes(&heap[child], &heap[count]))
			break;
		heap[at] = heap[child];
	}
	heap[at] = heap[count];
	return item;
}

void order_free(struct order *order)
{
	vec_free(&order->heap);
}
