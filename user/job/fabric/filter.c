// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <ctype.h>
#include <fnmatch.h>
#include <stdio.h>

#include "base/error.h"
#include "fabric/filter.h"

#define DIGITS "0123456789"

/* Ends @text at the first @separator, and returns what followed it or NULL. */
static char *cut(char *text, char separator)
{
	char *at = strchr(text, separator);

	if (at)
		*at++ = '\0';
	return at;
}

static bool consists_of(const char *text, const char *characters)
{
	return *text && !text[strspn(text, characters)];
}

/* Takes "10.1", "10.1." and "10.1.*.*" too. Returns how many bytes were given, or 0. */
static int parse_ipv4(const char *text, uint8_t ip[4])
{
	int count = 0;

	memset(ip, 0, 4);
	while (count < 4 && isdigit((unsigned char)*text)) {
		char *end;
		unsigned long byte = strtoul(text, &end, 10);

		if (byte > UINT8_MAX || (*end && *end != '.'))
			return 0;
		ip[count++] = byte;
		text = end + !!*end;
	}
	return !*text || (count < 4 && *text == '*' && consists_of(text, "*.")) ? count : 0;
}

/* A number of bits, or an IPv4 netmask. */
static int parse_prefix(const char *text, bool ipv4)
{
	uint32_t mask;

	if (consists_of(text, DIGITS)) {
		unsigned long bits = strtoul(text, NULL, 10), first = ipv4 ? IPV4_PREFIX_BITS : 0;

		return bits <= GID_BITS - first ? (int)(first + bits) : -EINVAL;
	}
	if (!ipv4 || inet_pton(AF_INET, text, &mask) != 1)
		return -EINVAL;
	mask = ~ntohl(mask);
	return mask & (mask + 1) ? -EINVAL : GID_BITS - __builtin_popcount(mask);
}

static bool set_name(struct filter_rule *rule, const char *name)
{
	return *name &&
	       snprintf(rule->name, sizeof(rule->name), "%s", name) < (int)sizeof(rule->name);
}

static bool parse_subnet(struct filter_rule *rule, char *text)
{
	char *prefix, *zone, *to = text;
	uint8_t ip[4];
	int bytes;

	for (const char *from = text; (*to = *from); from++)
		to += !strchr("[]", *from);
	prefix = cut(text, '/');
	zone = cut(text, '%') ?: prefix ? cut(prefix, '%') : NULL;
	if (zone && !set_name(rule, zone))
		return false;
	bytes = parse_ipv4(text, ip);
	if (bytes)
		rule->subnet = gid_from_ipv4(ip);
	else if (inet_pton(AF_INET6, text, rule->subnet.raw) != 1)
		return false;
	if (!prefix) {
		rule->prefix_len = bytes % 4 ? IPV4_PREFIX_BITS + 8 * bytes : PREFIX_OWN;
		return true;
	}
	rule->prefix_len = parse_prefix(prefix, bytes);
	return rule->prefix_len >= 0;
}

static bool parse_rule(struct filter_rule *rule, char *text)
{
	*rule = (struct filter_rule){ .prefix_len = PREFIX_ANY, .exclude = strchr("^!", *text) };
	text += rule->exclude;
	if (strpbrk(text, "/%") || strchr(text, ':') != strrchr(text, ':') ||
	    (isdigit((unsigned char)*text) && consists_of(text, DIGITS ".*")))
		return parse_subnet(rule, text);
	/* As ip(8) prints a VLAN ("eth0.100@eth0") and the label of an address ("eth0:1"). */
	cut(text, '@');
	cut(text, ':');
	return set_name(rule, text);
}

int filter_parse(struct filter *filter, const char *text)
{
	char items[SETTING_TEXT_MAX], *rest = items, *item;

	snprintf(items, sizeof(items), "%s", text);
	filter->count = 0;
	while ((item = strtok_r(rest, ", \t", &rest))) {
		int len = (int)strlen(item);

		if (filter->count == FILTER_RULES_MAX)
			return fail(-EINVAL, "network: more than %d items", FILTER_RULES_MAX);
		if (!parse_rule(&filter->rules[filter->count++], item))
			return fail(-EINVAL,
				    "network: %.*s is neither an interface nor a subnet such as 192.0.2.0/24",
				    len, text + (item - items));
	}
	return 0;
}

static bool name_matches(const char *pattern, const struct netdev *dev)
{
	/* The second test finds an interface's alternative names. */
	return dev && (!fnmatch(pattern, dev->name, 0) || if_nametoindex(pattern) == dev->ifindex);
}

static bool rule_matches(const struct filter_rule *rule, const struct netdev *dev,
			 const union ibv_gid *ip, unsigned int prefix_len)
{
	if (*rule->name && !name_matches(rule->name, dev))
		return false;
	if (rule->prefix_len == PREFIX_ANY)
		return true;
	if (rule->prefix_len != PREFIX_OWN)
		prefix_len = rule->prefix_len;
	return gid_is_ipv4(ip) == gid_is_ipv4(&rule->subnet) &&
	       gid_common_bits(ip, &rule->subnet) >= prefix_len;
}

bool filter_excludes(const struct filter *filter, const struct netdev *dev,
		     const union ibv_gid *ip, unsigned int prefix_len)
{
	for (unsigned int i = 0; i < filter->count; i++)
		if (filter->rules[i].exclude &&
		    rule_matches(&filter->rules[i], dev, ip, prefix_len))
			return true;
	return false;
}

int filter_match(const struct filter *filter, const struct netdev *dev, const union ibv_gid *ip,
		 unsigned int prefix_len)
{
	int place = 0;

	if (filter_excludes(filter, dev, ip, prefix_len))
		return -1;
	for (unsigned int i = 0; i < filter->count; i++) {
		if (filter->rules[i].exclude)
			continue;
		if (rule_matches(&filter->rules[i], dev, ip, prefix_len))
			return place;
		place++;
	}
	return place ? -1 : 0;
}
