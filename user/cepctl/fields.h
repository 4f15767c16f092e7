/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* JSON fields that several commands print, so that each has one spelling. cepctl(8) lists all. */
#ifndef CEPCTL_FIELDS_H
#define CEPCTL_FIELDS_H

#include "output.h"

/* The RDMA IP CM service: this prefix, an IP protocol byte, and a port. */
#define IP_SERVICE_PREFIX	1
#define IP_SERVICE_SHIFT	24
#define IP_STREAM_SERVICES	0x01060000ULL

static inline bool is_ip_service(uint64_t service_id)
{
	return service_id >> IP_SERVICE_SHIFT == IP_SERVICE_PREFIX;
}

static inline uint64_t service_of(const struct cep_addr *addr)
{
	return addr->family == CEP_FAMILY_IP ? IP_STREAM_SERVICES | addr->ip_port : addr->service_id;
}

struct text end_text(struct cep_addr addr);
struct text port_text(const struct port_list *ports, const struct cep_addr *local);
const char *drop_name(unsigned int cause);
const char *errno_name(unsigned int code);
void put_flags(struct json_object *object, uint32_t entry_flags);
void put_reason(struct json_object *object, enum cep_message message, unsigned int reason);

/* Zero means not set, and leaves the key out. */
void put_if_set(struct json_object *object, const char *key, uint64_t value);
void put_id(struct json_object *object, const char *key, uint32_t id);
void put_service(struct json_object *object, uint64_t service_id);
void put_errno(struct json_object *object, int status);

void put_outcome(struct json_object *object, const char *failure, const struct cep_event *event);

#endif
