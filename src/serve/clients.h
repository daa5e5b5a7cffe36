/*
 * Keeps slow clients from locking others out or filling memory. Past a limit, the client that has kept the
 * agent waiting longest is cut off. For any thread.
 */
#pragma once

#include <pthread.h>

#include "base/vec.h"

enum {
	CLIENTS_MAX = 128,
	CLIENTS_MAX_UNSENT_BYTES = 16 << 20,
	CLIENTS_ALWAYS_READING = 4, /* however large their answers are */
};

struct client {
	int fd;
	u64 waiting_since; /* for it to ask or to read; 0 while it is the one who waits */
	size_t unsent_bytes;
	bool cut_off;
	void *user;
};

/* All zero is an empty one. */
struct clients {
	pthread_mutex_t lock;
	VEC(struct client *) all;
	u64 cut_off;
};

/* `fd` is borrowed until clients_remove(). */
struct client *clients_add(struct clients *clients, int fd);
void clients_remove(struct clients *clients, struct client *client);
/* The agent is working on its request, so it will not be cut off. */
void clients_serve(struct clients *clients, struct client *client);
/* It is the client's turn: to read an answer of this size, or with 0 to ask again. */
void clients_await(struct clients *clients, struct client *client, size_t unsent_bytes);
u64 clients_cut_off(struct clients *clients);
void clients_free(struct clients *clients);
