// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Stacks, and switching between a task's and the scheduler's. swapcontext() would
 * make two system calls each time. Stacks are kept from one run to the next.
 */
#include <sys/mman.h>

#include "internal.h"

#ifndef __x86_64__
#error "The context switch is written for x86-64."
#endif

#define STACK_SIZE	(256 * 1024)
#define SAVED_REGISTERS	6

struct shim_context {
	struct task_struct task;
	struct shim_context *next_free;
	void *stack_pointer;
	const void *stack;
	size_t size;
};

static struct shim_context *free_contexts __persistent;
static struct shim_context scheduler __persistent;

/* ASan's, if it is there. */
#pragma weak __sanitizer_start_switch_fiber
#pragma weak __sanitizer_finish_switch_fiber

asm(".pushsection .text; shim_switch_stack:\n"
	"push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15\n"
	"mov %rsp, (%rdi); mov %rsi, %rsp\n"
	"pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp; ret; .popsection");

static void switch_to(struct shim_context *from, struct shim_context *to)
{
	void *fake_stack = NULL;

	if (__sanitizer_start_switch_fiber)
		__sanitizer_start_switch_fiber(&fake_stack, to->stack, to->size);
	shim_switch_stack(&from->stack_pointer, to->stack_pointer);
	if (__sanitizer_finish_switch_fiber)
		__sanitizer_finish_switch_fiber(fake_stack, NULL, NULL);
}

void shim_context_resume(struct task_struct *task)
{
	switch_to(&scheduler, task->context);
}

void shim_context_suspend(void)
{
	switch_to(current->context, &scheduler);
}

/* Never unwound halfway, which would leave ASan's poison on the stack. */
static void serve_tasks(void)
{
	if (__sanitizer_finish_switch_fiber)
		__sanitizer_finish_switch_fiber(NULL, &scheduler.stack, &scheduler.size);
	for (;;)
		shim_task_main();
}

static struct shim_context *create_context(void)
{
	char *stack = mmap(NULL, STACK_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			   -1, 0);
	struct shim_context *context;
	void **top;

	if (stack == MAP_FAILED || mprotect(stack, PAGE_SIZE, PROT_NONE))
		shim_fail("the host has no room for another stack");
	context = (struct shim_context *)(stack + STACK_SIZE - ALIGN(sizeof(*context), 16));
	top = (void **)context;
	top[-2] = serve_tasks;
	context->stack_pointer = top - 2 - SAVED_REGISTERS;
	context->stack = stack;
	context->size = (char *)context - stack;
	return context;
}

struct task_struct *shim_context_get(void)
{
	struct shim_context *context = free_contexts ?: create_context();

	free_contexts = context->next_free;
	context->task = (struct task_struct){ .context = context };
	return &context->task;
}

void shim_context_put(struct task_struct *task)
{
	task->context->next_free = free_contexts;
	free_contexts = task->context;
}
