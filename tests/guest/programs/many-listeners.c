// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Native listeners and rdma_cm's, all on assigned ports.
 *
 *   many-listeners BOUND NATIVE LISTENS
 *
 * rdma_cm binds BOUND ports, libucm then listens on NATIVE, and rdma_cm on LISTENS more.
 * Last the BOUND listen too, and the native ones end. It prints what went wrong.
 */
#include <err.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <infiniband/cep.h>
#include <rdma/rdma_cma.h>

#define COUNT_MAX	4096

static struct rdma_event_channel *events;
static struct cep_channel *channel;

/* Returns NULL if the port is taken. */
static struct rdma_cm_id *bind_port(uint16_t port)
{
	struct sockaddr_in any = { .sin_family = AF_INET, .sin_port = htons(port) };
	struct rdma_cm_id *id;

	if (rdma_create_id(events, &id, NULL, RDMA_PS_TCP))
		err(1, "rdma_create_id");
	return rdma_bind_addr(id, (struct sockaddr *)&any) ? NULL : id;
}

static int fails_to_listen(struct rdma_cm_id *id)
{
	return !id || rdma_listen(id, 1);
}

static uint16_t listen_natively(bool batched, uint32_t *cep)
{
	struct cep_listen_param param = { .local.family = CEP_FAMILY_IP };
	struct cep_command commands[] = {
		cep_prepare(CEP_OP_CREATE, 0, NULL, 0, NULL, 0),
		cep_prepare(CEP_OP_LISTEN, 0, &param, sizeof(param), NULL, 0),
	};

	commands[1].flags = CEP_COMMAND_LINKED;
	if (batched ? cep_submit_batch(channel, commands, 2) :
		      cep_create(channel, NULL, &commands[1].cep) ?: cep_submit(channel, &commands[1]))
		errx(1, "cannot listen");
	*cep = commands[1].cep;
	return param.out_ip_port;
}

static int count_argument(const char *text)
{
	long count = strtol(text, NULL, 10);

	if (count < 0 || count > COUNT_MAX)
		errx(2, "bad count: %s", text);
	return (int)count;
}

int main(int argc, char **argv)
{
	static struct rdma_cm_id *bound[COUNT_MAX];
	static uint16_t ports[COUNT_MAX];
	static uint32_t ceps[COUNT_MAX];
	int num_bound, num_native, failed = 0, still_held = 0;

	if (argc != 4)
		errx(2, "usage: BOUND NATIVE LISTENS");
	num_bound = count_argument(argv[1]);
	num_native = count_argument(argv[2]);
	events = rdma_create_event_channel();
	if (!events || cep_open(&channel, 0))
		errx(1, "cannot open the CMs");

	for (int i = 0; i < num_bound; i++)
		bound[i] = bind_port(0);
	for (int i = 0; i < num_native; i++)
		ports[i] = listen_natively(i % 2, &ceps[i]);
	for (int i = count_argument(argv[3]); i > 0; i--)
		failed += fails_to_listen(bind_port(0));
	for (int i = 0; i < num_bound; i++)
		failed += fails_to_listen(bound[i]);

	for (int i = 0; i < num_native; i++) {
		if (i % 3 ? cep_destroy(channel, ceps[i]) : cep_cancel(channel, ceps[i]))
			errx(1, "cannot end a listener");
		still_held += fails_to_listen(bind_port(ports[i]));
	}
	printf("failed=%d still_held=%d\n", failed, still_held);
	return 0;
}
