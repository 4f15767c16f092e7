// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "dispatch.h"
#include "engine.h"
#include "index.h"
#include "listen_table.h"
#include "path_lookup.h"
#include "port/tx.h"
#include "teardown.h"

/* The CEP is locked. */
static bool is_on(const struct cep *cep, u32 device_id)
{
	if (cep->conn.state == CEP_STATE_LISTEN)
		return cep->held.listener->local.device == device_id;
	if (cep->conn.state == CEP_STATE_RESOLVING)
		return cep_lookup_device(cep->held.lookup) == device_id;
	return cep->addr.dest && cep->addr.dest->port->device_id == device_id;
}

/* Gives @input to each CEP that @wanted accepts, no faster than the adapter sends. */
static void feed_all(enum cep_input input, bool (*wanted)(const struct cep *cep, u32 device_id),
		     u32 device_id)
{
	bool throttle = true;
	struct cep *cep;
	u64 cursor = 0;

	while ((cep = cep_find_next(&cursor))) {
		struct cep_dest *dest = NULL;

		spin_lock_irq(&cep->lock);
		if (wanted(cep, device_id)) {
			cep_input(cep, input);
			dest = cep->addr.dest;
		}
		if (dest)
			cep_dest_hold(dest);
		spin_unlock_irq(&cep->lock);
		if (dest && throttle)
			throttle = cep_send_throttle(dest);
		cep_dest_drop(dest);
		cep_put(cep);
	}
}

/* The device's ports are closing, so no CEP can come onto it any more. */
void cep_end_all_on(u32 device_id)
{
	feed_all(CEP_IN_DEVICE_GONE, is_on, device_id);
	cep_flush_callbacks();
}

static bool is_disconnecting(const struct cep *cep, u32 unused)
{
	return cep->conn.state == CEP_STATE_DREQ_SENT;
}

void cep_flush_all_dreqs(void)
{
	feed_all(CEP_IN_SEND_GRANT, is_disconnecting, 0);
}
