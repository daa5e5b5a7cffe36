#include "serve/clients.h"

#include "tests/unit/unit.h"

static void remove_all(struct clients *clients)
{
	while (clients->all.count)
		clients_remove(clients, clients->all.items[0]);
	clients_free(clients);
}

static void a_newcomer_displaces_the_slowest_but_not_one_being_served(void **state)
{
	AUTO_VALUE(remove_all) struct clients clients = { 0 };
	struct client *served = clients_add(&clients, -1), *slowest = clients_add(&clients, -1);

	clients_serve(&clients, served);
	while (clients.all.count < CLIENTS_MAX)
		clients_add(&clients, -1);
	assert_int_equal(clients_cut_off(&clients), 0);
	clients_add(&clients, -1);
	assert_true(slowest->cut_off);
	assert_int_equal(clients_cut_off(&clients), 1);
}

static void unread_answers_are_bounded(void **state)
{
	AUTO_VALUE(remove_all) struct clients clients = { 0 };
	struct client *idle = clients_add(&clients, -1), *readers[9];

	for (size_t i = 0; i < ARRAY_SIZE(readers); i++)
		clients_await(&clients, readers[i] = clients_add(&clients, -1), CLIENTS_MAX_UNSENT_BYTES / 8);
	assert_true(readers[0]->cut_off);
	assert_false(idle->cut_off);
	assert_int_equal(clients_cut_off(&clients), 1);
}

static void a_few_answers_of_any_size_can_be_read_at_once(void **state)
{
	AUTO_VALUE(remove_all) struct clients clients = { 0 };

	for (int i = 0; i < CLIENTS_ALWAYS_READING; i++)
		clients_await(&clients, clients_add(&clients, -1), 2L * CLIENTS_MAX_UNSENT_BYTES);
	clients_add(&clients, -1);
	assert_int_equal(clients_cut_off(&clients), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_newcomer_displaces_the_slowest_but_not_one_being_served),
		cmocka_unit_test(unread_answers_are_bounded),
		cmocka_unit_test(a_few_answers_of_any_size_can_be_read_at_once),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
