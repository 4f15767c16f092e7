// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Formatting with the kernel's %p extensions, the log, and the text of tracepoints. */
#include <ctype.h>
#include <stdio.h>

#include "internal.h"

bool shim_tracing __persistent;

static void print_address(FILE *out, const u8 *bytes)
{
	const struct in6_addr *ip = (const void *)bytes;
	int skipped = 0;

	if (!memchr_inv(ip, 0, 10) && bytes[10] == 0xff && bytes[11] == 0xff) {
		fprintf(out, "::ffff:%u.%u.%u.%u", bytes[12], bytes[13], bytes[14], bytes[15]);
		return;
	}
	for (int i = 0; i < 16; i += 2) {
		u16 group = get_unaligned_be16(bytes + i);

		if (group || skipped > 1)
			fprintf(out, skipped == 1 ? "::%x" : i ? ":%x" : "%x", group);
		skipped = !group ? skipped ?: 1 : skipped ? 2 : 0;
	}
	if (skipped == 1)
		fputs("::", out);
}

/* Returns the rest of the format. No address is printed, so that a seed decides the output. */
static const char *print_pointer(FILE *out, const char *extension, const void *pointer)
{
	if (!strncmp(extension, "I6", 2))
		print_address(out, pointer);
	else if (*extension == 'e')
		fprintf(out, "-%s", strerrorname_np(-PTR_ERR(pointer)));
	else
		fputs(*extension == 's' ? "function [test]" : "(pointer)", out);
	while (isalnum(*extension))
		extension++;
	return extension;
}

static void print(FILE *out, const char *format, va_list arguments)
{
	while (*format) {
		char conversion[16] = {};
		size_t length;

		if (*format != '%' || *++format == '%') {
			fputc(*format++, out);
			continue;
		}
		length = strcspn(format, "cdiupsxX");
		snprintf(conversion, sizeof(conversion), "%%%.*s", (int)length + 1, format);
		format += length + 1;
		if (format[-1] == 'p')
			format = print_pointer(out, format, va_arg(arguments, void *));
		else	/* With 64 bits, any other argument takes one word. */
			fprintf(out, conversion, va_arg(arguments, long));
	}
}

int shim_snprintf(char *text, size_t size, const char *format, ...)
{
	FILE *out = fmemopen(text, size, "w");
	va_list arguments;

	va_start(arguments, format);
	print(out, format, arguments);
	va_end(arguments);
	fclose(out);
	return strlen(text);
}

void shim_log(const char *format, ...)
{
	va_list arguments;

	shim_totals.log_lines++;
	if (!shim_tracing)
		return;
	printf("%12llu ", shim_now);
	va_start(arguments, format);
	print(stdout, format, arguments);
	va_end(arguments);
	if (format[strlen(format) - 1] != '\n')
		putchar('\n');
}

ssize_t shim_strscpy(char *to, const char *from, size_t size)
{
	size_t length = strnlen(from, size - 1);

	memcpy(to, from, length);
	to[length] = '\0';
	return from[length] ? -E2BIG : length;
}

const char *shim_symbol(unsigned long value, const struct trace_print_flags *symbols)
{
	while (symbols->name && symbols->mask != value)
		symbols++;
	return symbols->name ?: "?";
}
