// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Path records, as the subnet administrator and rdma_cm give them. */
#include "port.h"

/**
 * ib_cep_path_from_rec() - convert a path record
 * @path: receives the path, with no device or port chosen
 * @rec: as the subnet administrator or rdma_cm gave it
 */
void ib_cep_path_from_rec(struct cep_path *path, const struct sa_path_rec *rec)
{
	struct sa_path_rec *record = (struct sa_path_rec *)rec;

	*path = (struct cep_path){
		.packet_life_us = cep_code_to_us(min_t(u8, rec->packet_life_time,
						       CEP_TIME_CODE_MAX)),
		.slid = be32_to_cpu(sa_path_get_slid(record)),
		.dlid = be32_to_cpu(sa_path_get_dlid(record)),
		.flow_label = be32_to_cpu(rec->flow_label) & CEP_FLOW_LABEL_MAX,
		.pkey = be16_to_cpu(rec->pkey),
		.mtu = cep_mtu_bytes(min_t(u8, rec->mtu, CEP_MTU_MAX)),
		.sl = rec->sl & CEP_SL_MAX,
		.traffic_class = rec->traffic_class,
		.hop_limit = rec->hop_limit,
		.rate = rec->rate,
	};
	memcpy(path->sgid, rec->sgid.raw, sizeof(path->sgid));
	memcpy(path->dgid, rec->dgid.raw, sizeof(path->dgid));
	if (sa_path_is_roce(record)) {
		path->link = rec->rec_type == SA_PATH_REC_TYPE_ROCE_V2 ? CEP_LINK_ROCE_V2 :
									 CEP_LINK_ROCE_V1;
		memcpy(path->out_dmac, rec->roce.dmac, sizeof(path->out_dmac));
	}
}
EXPORT_SYMBOL(ib_cep_path_from_rec);
