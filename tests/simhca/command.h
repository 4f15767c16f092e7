/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Text commands for test modules: "verb key=value key=value", one a write.
 *
 * A handler fetches every argument it knows, calls args_end() and only then
 * acts, so that a bad command changes nothing.
 */
#ifndef TEST_COMMAND_H
#define TEST_COMMAND_H

#ifdef TEST_HAVE_HEX_H
#include <linux/hex.h>
#endif
#include <linux/inet.h>
#include <linux/kernel.h>
#include <linux/slab.h>
#include <linux/string.h>
#include <rdma/ib_verbs.h>

#define COMMAND_MAX_LEN		2048
#define COMMAND_MAX_ARGS	48

struct args {
	unsigned int count;
	bool bad;
	struct {
		char *key;
		char *value;
		bool fetched;
	} arg[COMMAND_MAX_ARGS];
};

struct command {
	const char *verb;
	int (*run)(struct args *args);
};

static inline void args_refuse(struct args *args, const char *key)
{
	pr_info(KBUILD_MODNAME ": bad, missing or unknown argument %s\n", key);
	args->bad = true;
}

static inline const char *args_str(struct args *args, const char *key)
{
	unsigned int i;

	for (i = 0; i < args->count; i++) {
		if (!strcmp(args->arg[i].key, key)) {
			args->arg[i].fetched = true;
			return args->arg[i].value;
		}
	}
	return NULL;
}

static inline void args_require(struct args *args, const char *key)
{
	if (!args_str(args, key))
		args_refuse(args, key);
}

static inline u64 args_num(struct args *args, const char *key, u64 unset,
			   u64 max)
{
	const char *text = args_str(args, key);
	u64 value;

	if (!text)
		return unset;
	if (!kstrtou64(text, 0, &value) && value <= max)
		return value;
	args_refuse(args, key);
	return unset;
}

/* Returns an index into @names, which ends with NULL. */
static inline int args_choice(struct args *args, const char *key, int unset,
			      const char *const *names)
{
	const char *text = args_str(args, key);
	int index;

	if (!text)
		return unset;
	index = match_string(names, -1, text);
	if (index >= 0)
		return index;
	args_refuse(args, key);
	return unset;
}

static inline void args_copy(struct args *args, const char *key, char *buf,
			     size_t size)
{
	const char *text = args_str(args, key);

	if (text && strscpy(buf, text, size) < 0)
		args_refuse(args, key);
}

static inline bool args_gid(struct args *args, const char *key,
			    union ib_gid *gid)
{
	const char *text = args_str(args, key);

	if (text && !in6_pton(text, -1, gid->raw, -1, NULL))
		args_refuse(args, key);
	return text;
}

/* Returns the number of bytes. */
static inline size_t args_hex(struct args *args, const char *key, void *buf,
			      size_t size)
{
	const char *text = args_str(args, key) ?: "";
	size_t digits = strlen(text);

	if (digits % 2 == 0 && digits / 2 <= size &&
	    !hex2bin(buf, text, digits / 2))
		return digits / 2;
	args_refuse(args, key);
	return 0;
}

static inline int args_end(struct args *args)
{
	unsigned int i;

	for (i = 0; i < args->count; i++)
		if (!args->arg[i].fetched)
			args_refuse(args, args->arg[i].key);
	return args->bad ? -EINVAL : 0;
}

static inline int command_run(const struct command *table, char *line,
			      struct args *args)
{
	const char *verb = strsep(&line, " ");

	while (line && *line) {
		char *word = strsep(&line, " ");

		if (!*word)
			continue;
		if (args->count == COMMAND_MAX_ARGS)
			return -E2BIG;
		args->arg[args->count].key = strsep(&word, "=");
		args->arg[args->count++].value = word;
		if (!word)
			return -EINVAL;
	}
	for (; table->verb; table++)
		if (!strcmp(table->verb, verb))
			return table->run(args);
	return -EOPNOTSUPP;
}

/* The body of a write method. @table ends with an empty entry. */
static inline ssize_t command_write(const struct command *table,
				    struct mutex *lock,
				    const char __user *buf, size_t len)
{
	struct args *args;
	int ret = -ENOMEM;
	char *line;

	if (len > COMMAND_MAX_LEN)
		return -E2BIG;
	line = memdup_user_nul(buf, len);
	if (IS_ERR(line))
		return PTR_ERR(line);

	args = kzalloc(sizeof(*args), GFP_KERNEL);
	if (args) {
		mutex_lock(lock);
		ret = command_run(table, strim(line), args);
		mutex_unlock(lock);
	}
	kfree(args);
	kfree(line);
	return ret ?: len;
}

#endif
