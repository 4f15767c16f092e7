/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Tracepoints. Event NAME fills a struct trace_NAME for the probe shim_probe_NAME. */
#ifndef SHIM_LINUX_TRACEPOINT_H
#define SHIM_LINUX_TRACEPOINT_H

struct trace_print_flags {
	unsigned long mask;
	const char *name;
};

extern bool shim_tracing;	/* print the log and every event */

const char *shim_symbol(unsigned long value, const struct trace_print_flags *symbols);

#define __print_symbolic(value, ...) \
	shim_symbol(value, (const struct trace_print_flags[]){ __VA_ARGS__, {} })

#define TP_PROTO(...)		__VA_ARGS__
#define TP_ARGS(...)		__VA_ARGS__
#define TP_STRUCT__entry(...)	__VA_ARGS__
#define TP_fast_assign(...)	__VA_ARGS__
#define TP_printk(...)		__VA_ARGS__
#define shim_member(...)	__VA_ARGS__
#define __field(type, name)	shim_member(type name;)
#define __array(type, name, count) __field(type, (name)[count])
#define TRACE_DEFINE_ENUM(name)

#define TRACE_EVENT(name, parameters, arguments, fields, assign, print)		\
	struct trace_##name { fields };						\
	void (*shim_probe_##name)(const struct trace_##name *entry) __weak;	\
	static inline void trace_##name(parameters)				\
	{									\
		struct trace_##name _entry, *__entry = &_entry;			\
										\
		if (shim_tracing || shim_probe_##name) {			\
			do { assign } while (0);				\
			if (shim_tracing)					\
				shim_log(#name ": " print);			\
			if (shim_probe_##name)					\
				shim_probe_##name(__entry);			\
		}								\
	}									\
	static_assert(true)

#endif
