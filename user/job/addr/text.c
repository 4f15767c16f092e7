// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Addresses as text. */
#include <ctype.h>
#include <endian.h>
#include <inttypes.h>
#include <stdio.h>
#include <infiniband/cep_job_av.h>

#include "base/abi.h"

#define TEXT_VERSION 1

char *cep_job_addr_print(const struct cep_job_addr *addr, char *buf, size_t *len)
{
	struct cep_job_addr a;

	if (copy_in(&a, addr))
		return NULL;
	*len = 1 + snprintf(buf, *len,
			    "%02x:%016" PRIx64 "%016" PRIx64 ":%04x:%08x:%02x:%016" PRIx64
			    ":%02x:%04x",
			    TEXT_VERSION, be64toh(a.gid.global.subnet_prefix),
			    be64toh(a.gid.global.interface_id), a.lid, a.endpoint, a.name_type,
			    a.job_key, a.rx_contexts, a.key_offset);
	return buf;
}

/* Reads @digits digits and then @separator, if any. Sets *text to NULL if they are not there. */
static uint64_t take_hex(const char **text, size_t digits, char separator)
{
	char field[17] = "";

	if (!*text || strspn(*text, "0123456789abcdefABCDEF") < digits ||
	    (separator && (*text)[digits] != separator)) {
		*text = NULL;
		return 0;
	}
	memcpy(field, *text, digits);
	*text += digits + !!separator;
	return strtoull(field, NULL, 16);
}

static const char *skip_space(const char *text)
{
	while (isspace((unsigned char)*text))
		text++;
	return text;
}

int cep_job_addr_parse(const char *text, struct cep_job_addr *addr)
{
	struct cep_job_addr a = {};
	unsigned int version;

	if (text)
		text = skip_space(text);
	version = take_hex(&text, 2, ':');
	if (text && version != TEXT_VERSION)
		return fail(-EPROTONOSUPPORT, "unknown address version %u", version);
	a.gid.global.subnet_prefix = htobe64(take_hex(&text, 16, 0));
	a.gid.global.interface_id = htobe64(take_hex(&text, 16, ':'));
	a.lid = take_hex(&text, 4, ':');
	a.endpoint = take_hex(&text, 8, ':');
	a.name_type = take_hex(&text, 2, ':');
	a.job_key = take_hex(&text, 16, ':');
	a.rx_contexts = take_hex(&text, 2, ':');
	a.key_offset = take_hex(&text, 4, 0);
	if (!text || *skip_space(text))
		return fail(-EINVAL, "malformed address");
	return copy_out(addr, &a);
}
