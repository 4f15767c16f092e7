// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * job-bench-rxm DIRECTORY: "job-bench latency" over libfabric's verbs;ofi_rxm.
 * Ranks come from Hydra's variables and meet through the directory.
 */
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>

#include "job-bench.h"

#define check(call) do {					\
	long result = (call);					\
								\
	if (result < 0)						\
		errx(1, "%s: %s", #call, fi_strerror(-result));	\
} while (0)

static const char *directory;
static struct fid_ep *ep;
static struct fid_av *av;
static struct fid_cq *cq;
static char inbox[16];

static void open_endpoint(void)
{
	struct fi_cq_attr cq_attr = { .format = FI_CQ_FORMAT_MSG, .wait_obj = FI_WAIT_FD };
	struct fi_av_attr av_attr = { .type = FI_AV_TABLE };
	struct fi_info *info, *hints = fi_allocinfo();
	struct fid_fabric *fabric;
	struct fid_domain *domain;

	hints->caps = FI_MSG;
	hints->addr_format = FI_SOCKADDR_IN;
	hints->ep_attr->type = FI_EP_RDM;
	hints->domain_attr->mr_mode = FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY;
	hints->fabric_attr->prov_name = strdup("verbs;ofi_rxm");
	check(fi_getinfo(FI_VERSION(1, 17), NULL, NULL, 0, hints, &info));
	check(fi_fabric(info->fabric_attr, &fabric, NULL));
	check(fi_domain(fabric, info, &domain, NULL));
	check(fi_av_open(domain, &av_attr, &av, NULL));
	check(fi_cq_open(domain, &cq_attr, &cq, NULL));
	check(fi_endpoint(domain, info, &ep, NULL));
	check(fi_ep_bind(ep, &av->fid, 0));
	check(fi_ep_bind(ep, &cq->fid, FI_TRANSMIT | FI_RECV));
	check(fi_enable(ep));
	check(fi_recv(ep, inbox, sizeof(inbox), NULL, FI_ADDR_UNSPEC, NULL));
}

static void publish(const char *name, unsigned int rank, const void *value, size_t len)
{
	char draft[256], path[256];
	FILE *file;

	snprintf(draft, sizeof(draft), "%s/.%s%u", directory, name, rank);
	snprintf(path, sizeof(path), "%s/%s%u", directory, name, rank);
	file = fopen(draft, "w");
	if (!file || fwrite(value, len, 1, file) != 1 || fclose(file) || rename(draft, path))
		err(1, "%s", path);
}

static void fetch(const char *name, unsigned int rank, void *value, size_t len)
{
	char path[256];
	FILE *file;

	snprintf(path, sizeof(path), "%s/%s%u", directory, name, rank);
	while (!(file = fopen(path, "r")))
		usleep(500000);
	if (fread(value, len, 1, file) != 1)
		errx(1, "%s is short", path);
	fclose(file);
}

static void send_to(fi_addr_t peer)
{
	ssize_t sent;

	/* The only way to learn that the connection is up is to try again. */
	while ((sent = fi_inject(ep, "ping", 4, peer)) == -FI_EAGAIN) {
		fi_cq_read(cq, NULL, 0);
		sched_yield();
	}
	check(sent);
}

static void receive(void)
{
	struct fi_cq_msg_entry entry;
	ssize_t count;

	while ((count = fi_cq_sread(cq, &entry, 1, NULL, -1)) == -FI_EAGAIN)
		;
	check(count);
	check(fi_recv(ep, inbox, sizeof(inbox), NULL, FI_ADDR_UNSPEC, NULL));
}

static void round_trip(unsigned int peer)
{
	send_to(peer);
	receive();
}

int main(int argc, char **argv)
{
	unsigned int rank = strtoul(getenv("PMI_RANK") ?: "0", NULL, 10);
	unsigned int ranks = strtoul(getenv("PMI_SIZE") ?: "1", NULL, 10);
	char address[64] = "", mark = 0;
	size_t len = sizeof(address);

	if (argc != 2)
		errx(2, "usage: job-bench-rxm DIRECTORY");
	directory = argv[1];
	open_endpoint();
	check(fi_getname(&ep->fid, address, &len));
	publish("address", rank, address, len);
	for (unsigned int peer = 0; peer < ranks; peer++) {
		fetch("address", peer, address, len);
		check(fi_av_insert(av, address, 1, NULL, 0, NULL) - 1);
	}
	publish("ready", rank, &mark, 1);
	if (!rank) {
		for (unsigned int peer = 0; peer < ranks; peer++)
			fetch("ready", peer, &mark, 1);
		time_round_trips(ranks, round_trip);
		publish("done", rank, &mark, 1);
	}
	for (int i = 0; i < 2 && rank; i++) {
		receive();
		send_to(0);
	}
	fetch("done", 0, &mark, 1);
	return 0;
}
