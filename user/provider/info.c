// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* fi_getinfo(): what the provider offers, cut down to what is asked for. */
#include <strings.h>

#include "provider.h"

#define PRIMARY (FI_MSG | FI_TAGGED | FI_RMA)
#define MESSAGE_ROLES (FI_SEND | FI_RECV)
#define RMA_ROLES (FI_READ | FI_WRITE | FI_REMOTE_READ | FI_REMOTE_WRITE)
#define DOMAIN_CAPS (FI_LOCAL_COMM | FI_REMOTE_COMM)
#define TX_CAPS (PRIMARY | FI_SEND | FI_READ | FI_WRITE)
#define RX_CAPS (PRIMARY | FI_RECV | FI_REMOTE_READ | FI_REMOTE_WRITE | FI_DIRECTED_RECV | \
		 FI_MULTI_RECV)
#define CAPS (TX_CAPS | RX_CAPS | DOMAIN_CAPS)
/* Each endpoint has a thread, and a few descriptors. */
#define ENDPOINTS 128

static struct fi_tx_attr tx_attr = {
	.msg_order = FI_ORDER_SAS, .inject_size = INJECT_SIZE, .size = QUEUE_SIZE,
	.iov_limit = IOV_LIMIT, .rma_iov_limit = 1,
};

static struct fi_rx_attr rx_attr = {
	.msg_order = FI_ORDER_SAS, .size = QUEUE_SIZE, .iov_limit = IOV_LIMIT,
	.total_buffered_recv = UNEXPECTED_LIMIT,
};

static struct fi_ep_attr ep_attr = {
	.type = FI_EP_RDM, .protocol = FI_PROV_SPECIFIC | 0xce9, .protocol_version = 1,
	.max_msg_size = SSIZE_MAX, .mem_tag_format = 0xaaaaaaaaaaaaaaaa,
	.tx_ctx_cnt = 1, .rx_ctx_cnt = 1,
};

static struct fi_domain_attr domain_attr = {
	.name = PROVIDER_NAME, .caps = DOMAIN_CAPS, .threading = FI_THREAD_SAFE,
	.control_progress = FI_PROGRESS_AUTO, .data_progress = FI_PROGRESS_AUTO,
	.resource_mgmt = FI_RM_ENABLED, .mr_key_size = sizeof(uint64_t), .mr_iov_limit = 1,
	.mr_cnt = INT_MAX, .cq_data_size = sizeof(uint64_t), .cq_cnt = 2 * ENDPOINTS,
	.ep_cnt = ENDPOINTS, .tx_ctx_cnt = ENDPOINTS, .rx_ctx_cnt = ENDPOINTS,
	.max_ep_tx_ctx = 1, .max_ep_rx_ctx = 1,
};

static struct fi_fabric_attr fabric_attr = { .name = PROVIDER_NAME };

static const struct fi_info offer = {
	.tx_attr = &tx_attr, .rx_attr = &rx_attr, .ep_attr = &ep_attr,
	.domain_attr = &domain_attr, .fabric_attr = &fabric_attr,
};

static bool holds(bool condition, const char *text)
{
	if (!condition)
		FI_INFO(&provider, FI_LOG_CORE, "the hints fail the test %s\n", text);
	return condition;
}

#define REQUIRE(condition) holds(condition, #condition)
#define AT_MOST(ours, field) REQUIRE(hints->field <= (ours).field)

static bool is_our_name(const char *name)
{
	return !name || !strcasecmp(name, PROVIDER_NAME);
}

static bool tx_is_supported(const struct fi_tx_attr *hints)
{
	return REQUIRE(!(hints->caps & ~CAPS)) && REQUIRE(!(hints->op_flags & ~TX_OP_FLAGS)) &&
	       REQUIRE(!(hints->msg_order & ~FI_ORDER_SAS)) && REQUIRE(!hints->comp_order) &&
	       AT_MOST(tx_attr, inject_size) && AT_MOST(tx_attr, size) &&
	       AT_MOST(tx_attr, iov_limit) && AT_MOST(tx_attr, rma_iov_limit);
}

static bool rx_is_supported(const struct fi_rx_attr *hints)
{
	return REQUIRE(!(hints->caps & ~CAPS)) && REQUIRE(!(hints->op_flags & ~RX_OP_FLAGS)) &&
	       REQUIRE(!(hints->msg_order & ~FI_ORDER_SAS)) && REQUIRE(!hints->comp_order) &&
	       AT_MOST(rx_attr, size) && AT_MOST(rx_attr, iov_limit);
}

static bool ep_is_supported(const struct fi_ep_attr *hints)
{
	return REQUIRE(!hints->type || hints->type == FI_EP_RDM) &&
	       REQUIRE(!hints->protocol || hints->protocol == ep_attr.protocol) &&
	       AT_MOST(ep_attr, protocol_version) && AT_MOST(ep_attr, max_msg_size) &&
	       AT_MOST(ep_attr, max_order_raw_size) && AT_MOST(ep_attr, max_order_war_size) &&
	       AT_MOST(ep_attr, max_order_waw_size) && AT_MOST(ep_attr, tx_ctx_cnt) &&
	       AT_MOST(ep_attr, rx_ctx_cnt) && AT_MOST(ep_attr, auth_key_size);
}

static bool domain_is_supported(const struct fi_domain_attr *hints)
{
	int old_modes = hints->mr_mode & (FI_MR_BASIC | FI_MR_SCALABLE);

	return REQUIRE(is_our_name(hints->name)) && REQUIRE(!(hints->caps & ~DOMAIN_CAPS)) &&
	       REQUIRE(!old_modes || hints->mr_mode == FI_MR_BASIC ||
		       hints->mr_mode == FI_MR_SCALABLE) &&
	       AT_MOST(domain_attr, mr_key_size) && AT_MOST(domain_attr, mr_iov_limit) &&
	       AT_MOST(domain_attr, cq_data_size) && AT_MOST(domain_attr, cq_cnt) &&
	       AT_MOST(domain_attr, ep_cnt) && AT_MOST(domain_attr, cntr_cnt) &&
	       AT_MOST(domain_attr, max_ep_tx_ctx) && AT_MOST(domain_attr, max_ep_rx_ctx) &&
	       AT_MOST(domain_attr, max_ep_stx_ctx) && AT_MOST(domain_attr, max_ep_srx_ctx) &&
	       AT_MOST(domain_attr, auth_key_size);
}

bool info_is_supported(const struct fi_info *hints)
{
	return REQUIRE(!(hints->caps & ~CAPS)) && REQUIRE(hints->addr_format == FI_FORMAT_UNSPEC) &&
	       REQUIRE(!hints->src_addr) &&
	       REQUIRE(!hints->dest_addr || hints->dest_addrlen == CEP_JOB_NAME_SIZE) &&
	       (!hints->tx_attr || tx_is_supported(hints->tx_attr)) &&
	       (!hints->rx_attr || rx_is_supported(hints->rx_attr)) &&
	       (!hints->ep_attr || ep_is_supported(hints->ep_attr)) &&
	       (!hints->domain_attr || domain_is_supported(hints->domain_attr)) &&
	       REQUIRE(!hints->fabric_attr || is_our_name(hints->fabric_attr->name));
}

uint64_t grant_caps(uint64_t wanted)
{
	if (!wanted)
		return CAPS;
	if (!(wanted & PRIMARY))
		wanted |= PRIMARY;
	if (wanted & (FI_MSG | FI_TAGGED) && !(wanted & MESSAGE_ROLES))
		wanted |= MESSAGE_ROLES;
	if (wanted & FI_RMA && !(wanted & RMA_ROLES))
		wanted |= RMA_ROLES;
	return wanted | DOMAIN_CAPS;
}

static void follow_domain_hints(struct fi_domain_attr *ours, const struct fi_domain_attr *hints)
{
	ours->threading = hints->threading ?: ours->threading;
	ours->control_progress = hints->control_progress ?: ours->control_progress;
	ours->data_progress = hints->data_progress ?: ours->data_progress;
	ours->resource_mgmt = hints->resource_mgmt ?: ours->resource_mgmt;
	ours->av_type = hints->av_type;
	/* None of the modes that a program offers to put up with is needed. */
	ours->mr_mode = hints->mr_mode & (FI_MR_BASIC | FI_MR_SCALABLE) ?: ours->mr_mode;
}

static int follow_hints(struct fi_info *info, const struct fi_info *hints)
{
	info->caps = grant_caps(hints->caps);
	info->tx_attr->caps = info->caps & TX_CAPS;
	info->rx_attr->caps = info->caps & RX_CAPS;
	if (hints->tx_attr)
		info->tx_attr->op_flags = hints->tx_attr->op_flags;
	if (hints->rx_attr)
		info->rx_attr->op_flags = hints->rx_attr->op_flags;
	if (hints->ep_attr && hints->ep_attr->mem_tag_format)
		info->ep_attr->mem_tag_format = hints->ep_attr->mem_tag_format;
	if (hints->domain_attr)
		follow_domain_hints(info->domain_attr, hints->domain_attr);
	if (!hints->dest_addr)
		return 0;
	info->dest_addr = malloc(CEP_JOB_NAME_SIZE);
	if (!info->dest_addr)
		return -FI_ENOMEM;
	memcpy(info->dest_addr, hints->dest_addr, CEP_JOB_NAME_SIZE);
	info->dest_addrlen = CEP_JOB_NAME_SIZE;
	return 0;
}

static bool node_has_adapter(void)
{
	struct ibv_device **devices = ibv_get_device_list(NULL);
	bool found = false;

	for (struct ibv_device **device = devices; device && *device; device++)
		found |= (*device)->transport_type == IBV_TRANSPORT_IB;
	if (devices)
		ibv_free_device_list(devices);
	return found;
}

/* An address is made with its endpoint, so no host name or port leads to one. */
int get_info(uint32_t version, const char *node, const char *service, uint64_t flags __unused,
	     const struct fi_info *hints, struct fi_info **info)
{
	static const struct fi_info no_hints;
	int err;

	hints = hints ?: &no_hints;
	if (!REQUIRE(!node && !service) || !info_is_supported(hints) || !REQUIRE(node_has_adapter()))
		return -FI_ENODATA;
	*info = fi_dupinfo(&offer);
	if (!*info)
		return -FI_ENOMEM;
	if (FI_VERSION_LT(version, FI_VERSION(1, 5)))
		(*info)->domain_attr->mr_mode = FI_MR_SCALABLE;
	err = follow_hints(*info, hints);
	if (err)
		fi_freeinfo(*info);
	return err;
}
