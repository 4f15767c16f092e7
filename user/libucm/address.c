// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Addresses, to and from the ways that people write them. */
#include <arpa/inet.h>
#include <ctype.h>
#include <net/if.h>
#include <netdb.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#include "internal.h"

#define MAX_LID		0xffffff	/* OPA's; the kernel knows each link's own limit */
#define DECIMAL_DIGITS	"0123456789"
#define HEX_DIGITS	DECIMAL_DIGITS "abcdefABCDEF"

static bool consists_of(const char *text, const char *characters)
{
	return *text && !text[strspn(text, characters)];
}

static bool skip_prefix(const char **text, const char *prefix)
{
	if (strncasecmp(*text, prefix, strlen(prefix)) != 0)
		return false;
	*text += strlen(prefix);
	return true;
}

/* Decimal, or hexadecimal after 0x. A leading zero does not mean octal. */
static int parse_number(const char *text, uint64_t *number)
{
	bool hex = skip_prefix(&text, "0x");

	if (!consists_of(text, hex ? HEX_DIGITS : DECIMAL_DIGITS))
		return -EINVAL;
	errno = 0;
	*number = strtoull(text, NULL, hex ? 16 : 10);
	return errno ? -EINVAL : 0;
}

/* Exactly @size bytes in hexadecimal, in groups that colons part and 0x may start. */
static int parse_hex_bytes(const char *text, uint8_t *bytes, size_t size)
{
	size_t done = 0, digits;

	do {
		skip_prefix(&text, "0x");
		digits = strspn(text, HEX_DIGITS);
		if (!digits || digits % 2 || digits / 2 > size - done)
			return -EINVAL;
		for (; digits; digits -= 2, text += 2)
			bytes[done++] = strtoul((char[]) { text[0], text[1], '\0' }, NULL, 16);
	} while (skip_prefix(&text, ":"));

	return *text || done < size ? -EINVAL : 0;
}

static int parse_service(const char *text, uint64_t *service)
{
	struct addrinfo *found, hints = { .ai_family = AF_INET };
	uint64_t big_endian;

	/* First, or the base of a 16-digit ID would depend on whether it holds a letter. */
	if (!parse_hex_bytes(text, (uint8_t *)&big_endian, sizeof(big_endian))) {
		*service = be64toh(big_endian);
		return 0;
	}
	if (!parse_number(text, service))
		return 0;
	if (!isalpha((unsigned char)*text))
		return -EINVAL;

	if (getaddrinfo(NULL, text, &hints, &found))
		return -ENXIO;
	*service = ntohs(((struct sockaddr_in *)found->ai_addr)->sin_port);
	freeaddrinfo(found);
	return 0;
}

static void map_ipv4(uint8_t gid[16], struct in_addr ipv4)
{
	memset(gid, 0, 10);
	memset(gid + 10, 0xff, 2);
	memcpy(gid + 12, &ipv4, sizeof(ipv4));
}

static int parse_gid(struct cep_addr *addr, const char *text)
{
	struct in_addr ipv4;

	if (inet_pton(AF_INET6, text, addr->gid) == 1)
		return 0;
	if (inet_pton(AF_INET, text, &ipv4) != 1)
		return parse_hex_bytes(text, addr->gid, sizeof(addr->gid));
	map_ipv4(addr->gid, ipv4);
	return 0;
}

static int parse_lid(struct cep_addr *addr, const char *text)
{
	uint64_t lid;

	if (parse_number(text, &lid) || !lid || lid > MAX_LID)
		return -EINVAL;
	addr->lid = lid;
	return 0;
}

static bool is_listed(const struct cep_addr *addrs, int count, const struct cep_addr *addr)
{
	for (int i = 0; i < count; i++)
		if (!memcmp(&addrs[i], addr, sizeof(*addr)))
			return true;
	return false;
}

/* Returns how many addresses @text stands for. */
static int parse_ip(struct cep_addr addrs[CEP_HOST_ADDRS_MAX], const char *text)
{
	struct addrinfo *found, hints = { .ai_socktype = SOCK_STREAM };
	struct in_addr ipv4;
	int count = 0;

	/* The resolver would take "192.0.2" for 192.0.0.2, and a LID such as "0x12" for 0.0.0.18. */
	if ((consists_of(text, DECIMAL_DIGITS ".") || inet_aton(text, &ipv4)) &&
	    inet_pton(AF_INET, text, &ipv4) != 1)
		return -EINVAL;
	if (strchr(text, ':'))
		hints.ai_flags = AI_NUMERICHOST;

	if (getaddrinfo(text, NULL, &hints, &found))
		return hints.ai_flags ? -EINVAL : -ENXIO;
	for (struct addrinfo *each = found; each && count < CEP_HOST_ADDRS_MAX; each = each->ai_next)
		if (!cep_addr_from_sockaddr(&addrs[count], each->ai_addr) &&
		    !is_listed(addrs, count, &addrs[count]))
			count++;
	freeaddrinfo(found);
	put_reachable_first(addrs, count);
	return count ?: -ENXIO;
}

/* Cuts the brackets and any ":service" off @text, in place. Returns the host, or NULL. */
static char *split_service(char *text, const char **service)
{
	char *end = strchr(text, *text == '[' ? ']' : ':');
	uint8_t gid[16];

	if (*text == '[') {
		if (!end || (end[1] && end[1] != ':'))
			return NULL;
		*end++ = '\0';
		text++;
	} else if (!end || strchr(end + 1, ':') || !parse_hex_bytes(text, gid, sizeof(gid))) {
		return text;
	}
	if (*end) {
		*end = '\0';
		*service = end + 1;
	}
	return text;
}

static bool is_wildcard(const char *host)
{
	return !*host || !strcmp(host, "*");
}

/**
 * cep_addr_parse() - read an address as people write it
 * @addr: receives the address; unchanged on failure
 * @host: an IPv4 address, an IPv6 address (with or without brackets and a
 *	scope), a host name, ``gid:GID`` or ``lid:NUMBER``; NULL, "" or "*" for
 *	any. It may end in ``:SERVICE``; an IPv6 address or GID then needs brackets.
 * @service: used if @host names none: a port, a service name or a 64-bit service
 *	ID; NULL for zero
 *
 * Numbers are decimal, or hexadecimal after 0x. A service ID of 16 digits is
 * always hexadecimal. A GID is written like an IP address, or as 32 hexadecimal
 * digits. Colons may group the digits of either. With a service ID beyond 65535,
 * which cannot be a port, ``gid:`` may be left out before an IPv6 address or "*".
 * Looking up a host name may block. Of its addresses, this gives the first whose
 * route leaves by an RDMA port, if any does; cep_addr_parse_all() gives them all.
 *
 * Return: 0; -EINVAL if the text is malformed or a number is out of range;
 * -ENXIO if a host or service name is not known.
 */
int cep_addr_parse(struct cep_addr *addr, const char *host, const char *service)
{
	int count = cep_addr_parse_all(addr, 1, host, service);

	return count < 0 ? count : 0;
}

/**
 * cep_addr_parse_all() - cep_addr_parse(), giving every address of a host name
 * @addrs: receives the addresses, in the order in which to try them: first those
 *	whose route leaves by an RDMA port
 * @max_addrs: at least 1; %CEP_HOST_ADDRS_MAX is always enough
 * @host: as for cep_addr_parse()
 * @service: as for cep_addr_parse()
 *
 * Return: the number of addresses, at least 1; or an error of cep_addr_parse().
 */
int cep_addr_parse_all(struct cep_addr *addrs, size_t max_addrs, const char *host,
		       const char *service)
{
	struct cep_addr parsed[CEP_HOST_ADDRS_MAX] = { { .family = CEP_FAMILY_IB } };
	char text[NI_MAXHOST];
	uint64_t number = 0;
	int err, count = 1;
	bool gid, lid;

	host = host ?: "";
	lid = skip_prefix(&host, "lid:");
	gid = !lid && skip_prefix(&host, "gid:");
	if (!max_addrs || strlen(host) >= sizeof(text))
		return -EINVAL;
	host = split_service(memcpy(text, host, strlen(host) + 1), &service);
	if (!host)
		return -EINVAL;
	err = service ? parse_service(service, &number) : 0;
	if (err)
		return err;

	if (lid) {
		err = parse_lid(parsed, host);
	} else if (gid) {
		err = strcmp(host, "*") ? parse_gid(parsed, host) : 0;
	} else if (number <= UINT16_MAX) {
		parsed->family = CEP_FAMILY_IP;
		count = is_wildcard(host) ? 1 : parse_ip(parsed, host);
		err = count < 0 ? count : 0;
	} else if (!is_wildcard(host)) {
		/* After an IPv4 address or a name, so large a number is a mistyped port. */
		err = strchr(host, ':') ? parse_gid(parsed, host) : -EINVAL;
	}
	if (err)
		return err;

	if ((size_t)count > max_addrs)
		count = (int)max_addrs;
	for (int i = 0; i < count; i++) {
		addrs[i] = parsed[i];
		if (addrs[i].family == CEP_FAMILY_IP)
			addrs[i].ip_port = number;
		else
			addrs[i].service_id = number;
	}
	return count;
}

/**
 * cep_addr_from_sockaddr() - convert a socket address
 * @addr: receives the address; unchanged on failure
 * @sockaddr: of family AF_INET or AF_INET6. As with sockets, 0.0.0.0 means any
 *	IPv4 address, and :: any address at all.
 *
 * Return: 0, or -EAFNOSUPPORT for another family.
 */
int cep_addr_from_sockaddr(struct cep_addr *addr, const struct sockaddr *sockaddr)
{
	const struct sockaddr_in6 *ipv6 = (const struct sockaddr_in6 *)sockaddr;
	const struct sockaddr_in *ipv4 = (const struct sockaddr_in *)sockaddr;
	struct cep_addr converted = { .family = CEP_FAMILY_IP };

	if (sockaddr->sa_family == AF_INET) {
		map_ipv4(converted.gid, ipv4->sin_addr);
		converted.ip_port = ntohs(ipv4->sin_port);
	} else if (sockaddr->sa_family == AF_INET6) {
		memcpy(converted.gid, &ipv6->sin6_addr, sizeof(converted.gid));
		converted.scope_id = ipv6->sin6_scope_id;
		converted.ip_port = ntohs(ipv6->sin6_port);
	} else {
		return -EAFNOSUPPORT;
	}
	*addr = converted;
	return 0;
}

/* @sockaddr receives a struct sockaddr_in for an IPv4 address. */
void addr_to_sockaddr(const struct cep_addr *addr, uint16_t port, struct sockaddr_in6 *sockaddr)
{
	struct sockaddr_in ipv4 = { .sin_family = AF_INET, .sin_port = htons(port) };

	*sockaddr = (struct sockaddr_in6) {
		.sin6_family = AF_INET6,
		.sin6_port = htons(port),
		.sin6_scope_id = addr->scope_id,
	};
	memcpy(&sockaddr->sin6_addr, addr->gid, sizeof(addr->gid));
	if (IN6_IS_ADDR_V4MAPPED(&sockaddr->sin6_addr)) {
		memcpy(&ipv4.sin_addr, addr->gid + 12, sizeof(ipv4.sin_addr));
		memcpy(sockaddr, &ipv4, sizeof(ipv4));
	}
}

static void format_host(const struct cep_addr *addr, bool brackets, char *text, size_t size)
{
	const char *prefix = addr->family == CEP_FAMILY_IP ? "" : "gid:";
	char digits[INET6_ADDRSTRLEN], scope[1 + IF_NAMESIZE] = "";
	struct in6_addr gid;

	memcpy(&gid, addr->gid, sizeof(gid));
	if (IN6_IS_ADDR_UNSPECIFIED(&gid)) {
		if (addr->lid)
			snprintf(text, size, "lid:%u", addr->lid);
		else
			snprintf(text, size, "%s*", prefix);
	} else if (IN6_IS_ADDR_V4MAPPED(&gid)) {
		snprintf(text, size, "%s%s", prefix,
			 inet_ntop(AF_INET, addr->gid + 12, digits, sizeof(digits)));
	} else {
		if (addr->family == CEP_FAMILY_IP && addr->scope_id) {
			scope[0] = '%';
			if (!if_indextoname(addr->scope_id, scope + 1))
				snprintf(scope + 1, IF_NAMESIZE, "%u", addr->scope_id);
		}
		snprintf(text, size, brackets ? "%s[%s%s]" : "%s%s%s", prefix,
			 inet_ntop(AF_INET6, &gid, digits, sizeof(digits)), scope);
	}
}

/**
 * cep_addr_format() - write an address as cep_addr_parse() reads it
 * @addr: the address. A service of zero is left out, and so is a LID beside a GID.
 * @text: receives the string, cut short if need be
 * @size: room in @text; %CEP_ADDR_STRLEN is always enough
 *
 * Return: the length of the string, or -ENOSPC if it was cut short.
 */
int cep_addr_format(const struct cep_addr *addr, char *text, size_t size)
{
	bool ip = addr->family == CEP_FAMILY_IP;
	unsigned long long service = ip ? addr->ip_port : addr->service_id;
	char host[CEP_ADDR_STRLEN];

	format_host(addr, service, host, sizeof(host));
	if (!service)
		return text_length(snprintf(text, size, "%s", host), size);
	return text_length(snprintf(text, size, ip ? "%s:%llu" : "%s:%#llx", host, service), size);
}
