/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The bounds on what each user, and the kernel, can make the CM hold. */
#ifndef CEP_ACCOUNT_H
#define CEP_ACCOUNT_H

#include "cep.h"

struct cep_account *cep_account_get(kuid_t uid);
void cep_channel_put(struct ib_cep_channel *channel);
bool cep_channels_share_owner(const struct ib_cep_channel *a, const struct ib_cep_channel *b);

bool cep_channel_charge(struct ib_cep_channel *channel);
void cep_channel_uncharge(struct ib_cep_channel *channel);
bool cep_channel_charge_lookup(struct ib_cep_channel *channel);
void cep_channel_uncharge_lookup(struct ib_cep_channel *channel);

bool cep_orphan_add(struct cep *cep);
void cep_orphan_remove(struct cep *cep);
struct cep *cep_orphan_take_oldest(struct cep_account *account);

#endif
