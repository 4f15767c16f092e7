// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* What the provider offers, and the life of its objects. */
#include <poll.h>
#include <pthread.h>

#include "peers.h"

static bool is_offered(void)
{
	struct fi_info *info;
	int err = ask_provider(party_hints, &info);

	if (!err)
		fi_freeinfo(info);
	else
		assert_int_equal(err, -FI_ENODATA);
	return !err;
}

#define assert_refused(field, value) do {		\
	party_hints->field = (value);			\
	assert_false(is_offered());			\
	party_hints->field = 0;				\
} while (0)

DEFINE_TEST(only_what_works_is_offered)
{
	struct fi_info *info;

	sim_enter(0, 0);
	assert_false(is_offered());
	add_nodes(1, false);
	assert_true(is_offered());
	assert_refused(caps, FI_ATOMIC);
	assert_refused(caps, FI_MSG | FI_SOURCE);
	assert_refused(caps, FI_RMA | FI_RMA_EVENT);
	assert_refused(caps, FI_MSG | FI_HMEM);
	assert_refused(addr_format, FI_SOCKADDR_IN);
	assert_refused(ep_attr->type, FI_EP_MSG);
	assert_refused(ep_attr->tx_ctx_cnt, 2);
	assert_refused(tx_attr->msg_order, FI_ORDER_RAW);
	assert_refused(tx_attr->inject_size, 4097);
	assert_refused(rx_attr->comp_order, FI_ORDER_STRICT);
	assert_refused(domain_attr->cntr_cnt, 1);
	assert_int_equal(fi_prov_ini()->getinfo(FI_VERSION(1, 5), "node1", NULL, 0, NULL, &info),
			 -FI_ENODATA);

	party_hints->caps = FI_TAGGED;
	party_hints->mode = FI_CONTEXT;
	party_hints->domain_attr->mr_mode = FI_MR_LOCAL | FI_MR_PROV_KEY;
	assert_zero(ask_provider(party_hints, &info));
	assert_int_equal(info->caps, FI_TAGGED | FI_SEND | FI_RECV | FI_LOCAL_COMM | FI_REMOTE_COMM);
	assert_zero(info->mode | info->domain_attr->mr_mode);
	fi_freeinfo(info);
}

DEFINE_TEST(an_address_vector_of_either_kind_reuses_indexes_and_refuses_rubbish)
{
	struct party *party = parties_open(2, 1);
	char names[3][FI_NAME_MAX] = {}, text[128];
	fi_addr_t addrs[3], absent = 9;
	size_t len = 4;
	int errors[3];

	memcpy(names[0], party[0].name, FI_NAME_MAX);
	memcpy(names[2], party[1].name, FI_NAME_MAX);
	for (int type = FI_AV_MAP; type <= FI_AV_TABLE; type++) {
		struct fid_av *av;

		assert_zero(fi_av_open(party->domain, &(struct fi_av_attr){ type }, &av, NULL));
		assert_int_equal(fi_av_insert(av, names, 3, addrs, FI_SYNC_ERR, errors), 2);
		assert_memory_equal(addrs, ((fi_addr_t[]){ 0, FI_ADDR_NOTAVAIL, 1 }), sizeof(addrs));
		assert_memory_equal(errors, ((int[]){ 0, FI_EINVAL, 0 }), sizeof(errors));
		assert_int_equal(fi_av_remove(av, addrs, 2, 0), -FI_EINVAL);
		assert_zero(fi_av_remove(av, addrs, 1, 0));
		assert_int_equal(fi_av_lookup(av, 0, text, &len), -FI_EINVAL);
		for (fi_addr_t expected = 0; expected < 100; expected += expected ? 1 : 2) {
			assert_int_equal(fi_av_insert(av, names[2], 1, addrs, 0, NULL), 1);
			assert_int_equal(addrs[0], expected);
		}
		assert_zero(fi_av_lookup(av, 0, text, &len));
		assert_memory_equal(text, party[1].name, len);
		assert_zero(fi_close(&av->fid));
	}
	len = sizeof(text);
	assert_contains(fi_av_straddr(party->av, party[1].name, text, &len), "fi_addr_cep://10.0.0.2/");
	assert_int_equal(len, strlen(text) + 1);
	assert_int_equal(fi_inject(party->ep, NULL, 0, absent), -FI_EINVAL);
	assert_zero(sim_get(&sim.qps[IBV_QPT_RC]));
}

DEFINE_TEST(an_index_that_is_used_again_leads_to_its_new_peer)
{
	struct party *party = parties_open(3, 1);
	fi_addr_t addr = 1;

	settle(party, 0, 1);
	assert_zero(fi_av_remove(party->av, &addr, 1, 0));
	assert_int_equal(fi_av_insert(party->av, party[2].name, 1, NULL, 0, NULL), 1);
	assert_zero(fi_recv(party[2].ep, NULL, 0, NULL, 0, &addr));
	assert_zero(fi_inject(party->ep, NULL, 0, 1));
	expect(&party[2], &addr, 0);
}

DEFINE_TEST(wrong_use_is_refused)
{
	struct party *party = parties_open(1, 1);
	struct iovec iov[5] = {};
	char big[4097] = "";
	struct fid_ep *ep;
	size_t len = 8;

	assert_int_equal(fi_close(&party->cq->fid), -FI_EBUSY);
	assert_int_equal(fi_close(&party->av->fid), -FI_EBUSY);
	assert_int_equal(fi_close(&party->domain->fid), -FI_EBUSY);
	assert_int_equal(fi_close(&party->fabric->fid), -FI_EBUSY);
	assert_int_equal(fi_getname(&party->ep->fid, big, &len), -FI_ETOOSMALL);
	assert_int_equal(len, FI_NAME_MAX);
	assert_int_equal(fi_inject(party->ep, big, sizeof(big), 0), -FI_EMSGSIZE);
	assert_int_equal(fi_sendv(party->ep, iov, NULL, 5, 0, NULL), -FI_EINVAL);
	assert_int_equal(fi_sendmsg(party->ep, &(struct fi_msg){}, FI_FENCE), -FI_EBADFLAGS);
	assert_int_equal(fi_recvmsg(party->ep, &(struct fi_msg){}, FI_PEEK), -FI_EBADFLAGS);
	assert_int_equal(fi_trecvmsg(party->ep, &(struct fi_msg_tagged){ .context = big }, FI_CLAIM),
			 -FI_EINVAL);
	assert_int_equal(fi_cntr_open(party->domain, NULL, NULL, NULL), -FI_ENOSYS);

	assert_zero(fi_endpoint(party->domain, party->info, &ep, NULL));
	assert_int_equal(fi_inject(ep, NULL, 0, 0), -FI_EOPBADSTATE);
	assert_int_equal(fi_enable(ep), -FI_ENOAV);
	assert_zero(fi_close(&ep->fid));
	setenv("CEP_JOB_DEVICES", "absent", 1);
	assert_int_equal(fi_endpoint(party->domain, party->info, &ep, NULL), -FI_ENODEV);
	unsetenv("CEP_JOB_DEVICES");
	expect_nothing(party);
}

DEFINE_TEST(a_sleeper_is_woken_by_a_message_or_a_signal)
{
	struct party *party = pair_open();
	struct fid *cq = &party->cq->fid;
	struct pollfd wait = { .events = POLLIN };
	struct fi_cq_tagged_entry entry;

	assert_zero(fi_control(cq, FI_GETWAIT, &wait.fd));
	for (int round = 0; round < 3; round++) {
		assert_zero(fi_recv(party->ep, NULL, 0, NULL, FI_ADDR_UNSPEC, &wait));
		expect_nothing(party);
		assert_zero(fi_trywait(party->fabric, &cq, 1));
		assert_zero(poll(&wait, 1, 0));
		assert_zero(fi_inject(party[1].ep, NULL, 0, 0));
		assert_int_equal(poll(&wait, 1, WAIT_MS), 1);
		assert_int_equal(fi_trywait(party->fabric, &cq, 1), -FI_EAGAIN);
		expect(party, &wait, 0);
	}
	assert_int_equal(fi_cq_sread(party->cq, &entry, 1, NULL, 1), -FI_EAGAIN);
	assert_zero(fi_cq_signal(party->cq));
	assert_int_equal(fi_cq_sread(party->cq, &entry, 1, NULL, -1), -FI_EAGAIN);
}

static void *sleep_on(void *cq)
{
	struct fi_cq_tagged_entry entry;

	return fi_cq_sread(cq, &entry, 1, NULL, -1) == -FI_EAGAIN ? cq : NULL;
}

DEFINE_TEST(a_signal_wakes_every_sleeper)
{
	struct party *party = parties_open(1, 1);
	pthread_t threads[3];
	struct timespec deadline;
	void *woken;

	for (int i = 0; i < 3; i++)
		pthread_create(&threads[i], NULL, sleep_on, party->cq);
	usleep(500000);
	assert_zero(fi_cq_signal(party->cq));
	deadline = (struct timespec){ .tv_sec = time(NULL) + WAIT_MS / 1000 };
	for (int i = 0; i < 3; i++) {
		assert_zero(pthread_timedjoin_np(threads[i], &woken, &deadline));
		assert_non_null(woken);
	}
}

DEFINE_TEST(an_event_queue_gives_back_what_was_written)
{
	struct fi_eq_attr attr = { .wait_obj = FI_WAIT_UNSPEC, .flags = FI_WRITE };
	struct party *party = parties_open(1, 1);
	struct fid_eq *eq;
	uint32_t type;
	char text[4];

	assert_zero(fi_eq_open(party->fabric, &attr, &eq, NULL));
	assert_int_equal(fi_eq_sread(eq, &type, text, 4, 1, 0), -FI_EAGAIN);
	assert_int_equal(fi_eq_write(eq, FI_NOTIFY, "one", 4, 0), 4);
	assert_int_equal(fi_eq_write(eq, FI_NOTIFY, "two", 4, 0), 4);
	assert_int_equal(fi_eq_read(eq, &type, text, 3, 0), -FI_ETOOSMALL);
	assert_int_equal(fi_eq_read(eq, &type, text, 4, 0), 4);
	assert_string_equal(text, "one");
	assert_zero(fi_close(&eq->fid));
}

DEFINE_TEST(closing_delivers_what_was_sent_and_declines_what_waits)
{
	struct party *party = pair_open();
	uint8_t *bytes = pattern_create(MIB, 1);
	int value = 42;

	assert_zero(fi_tsend(party[1].ep, bytes, MIB, NULL, 0, 1, bytes));
	settle(party, 1, 0);
	assert_zero(fi_trecv(party->ep, bytes, 1, NULL, 1, 2, 0, NULL));
	assert_zero(fi_inject(party->ep, &value, sizeof(value), 1));
	value = 0;
	assert_zero(fi_close(&party->ep->fid));
	party->ep = NULL;
	expect(&party[1], bytes, FI_ESHUTDOWN);
	assert_zero(fi_recv(party[1].ep, &value, sizeof(value), NULL, 0, &value));
	expect(&party[1], &value, 0);
	assert_int_equal(value, 42);
	expect_nothing(party);
	free(bytes);
}

SUITE(objects,
	PROVIDER_TEST(only_what_works_is_offered),
	PROVIDER_TEST(an_address_vector_of_either_kind_reuses_indexes_and_refuses_rubbish),
	PROVIDER_TEST(an_index_that_is_used_again_leads_to_its_new_peer),
	PROVIDER_TEST(wrong_use_is_refused),
	BOTH_WAYS(a_sleeper_is_woken_by_a_message_or_a_signal),
	PROVIDER_TEST(a_signal_wakes_every_sleeper),
	PROVIDER_TEST(an_event_queue_gives_back_what_was_written),
	BOTH_WAYS(closing_delivers_what_was_sent_and_declines_what_waits))
