// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <ctype.h>
#include <inttypes.h>

#include "cepctl.h"

uint64_t parse_number(struct argp_state *state, const char *what, const char *text,
		      uint64_t min, uint64_t max)
{
	uint64_t value;
	char *end;

	/* A leading zero does not mean octal. */
	errno = 0;
	value = strtoull(text, &end, strncasecmp(text, "0x", 2) ? 10 : 16);
	if (!isdigit((unsigned char)*text) || *end || errno || value < min || value > max)
		argp_error(state, "%s must be a number from %" PRIu64 " to %" PRIu64 ", not '%s'",
			   what, min, max, text);
	return value;
}

/* "mlx5_0", "mlx5_0/1" as rdma(8) has it, or "mlx5_0:1" as MPI libraries do. */
void parse_port_name(struct argp_state *state, const char *text, struct port_name *name)
{
	size_t len = strcspn(text, "/:");

	if (!len || len >= sizeof(name->device))
		argp_error(state, "'%s' is not a device, such as mlx5_0 or mlx5_0/1", text);
	snprintf(name->device, sizeof(name->device), "%.*s", (int)len, text);
	name->port = text[len] ? parse_number(state, "a device's port", text + len + 1, 1, 255) : 0;
}

bool read_service(const char *text, uint64_t *id)
{
	struct cep_addr addr;

	if (cep_addr_parse(&addr, "gid:*", text))
		return false;
	*id = addr.service_id;
	return true;
}

uint64_t parse_service(struct argp_state *state, const char *text)
{
	uint64_t id = 0;

	if (!read_service(text, &id))
		argp_error(state, "'%s' is not a service ID, such as 4660 or 0x1234", text);
	return id;
}

/* Gives a name's addresses in the order in which to try them; at least one. NULL is any. */
size_t parse_hosts(const char *host, struct cep_addr *addrs, size_t max_addrs)
{
	int count = cep_addr_parse_all(addrs, max_addrs, host, NULL);

	if (count < 0)
		errx(count == -EINVAL ? EXIT_USAGE : EXIT_FAILURE,
		     "'%s' is not a known host, an IP address, a GID or a LID", host);
	return count;
}

struct cep_addr parse_host(const char *host)
{
	struct cep_addr addr;

	parse_hosts(host, &addr, 1);
	return addr;
}

static bool has_gid(const struct cep_addr *addr)
{
	static const uint8_t any[sizeof(addr->gid)];

	return memcmp(addr->gid, any, sizeof(any)) != 0;
}

bool names_host(const struct cep_addr *addr)
{
	return has_gid(addr) || addr->lid;
}

bool host_matches(const struct cep_addr *wanted, const struct cep_addr *addr)
{
	return (!has_gid(wanted) || !memcmp(wanted->gid, addr->gid, sizeof(addr->gid))) &&
	       (!wanted->lid || wanted->lid == addr->lid);
}

/* Compares without regard to case, dashes and underscores. */
bool same_name(const char *typed, const char *name)
{
	for (;; typed++, name++) {
		typed += strspn(typed, "-_");
		name += strspn(name, "-_");
		if (tolower((unsigned char)*typed) != tolower((unsigned char)*name))
			return false;
		if (!*name)
			return true;
	}
}
