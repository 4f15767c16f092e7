// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Stacks, and switching between a task's and the scheduler's. Stacks are kept from
 * one run to the next.
 */
#include <sys/mman.h>
#include <ucontext.h>

#include "internal.h"

#define STACK_SIZE	(256 * 1024)

#ifdef __x86_64__
/* swapcontext() would make a system call each time. */
#define SAVED_REGISTERS	6

struct registers {
	void *stack_pointer;
};

asm(".pushsection .text; shim_switch_stack:\n"
	"push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15\n"
	"mov %rsp, (%rdi); mov %rsi, %rsp\n"
	"pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp; ret; .popsection");

static void swap_registers(struct registers *from, struct registers *to)
{
	shim_switch_stack(&from->stack_pointer, to->stack_pointer);
}

static void prepare_registers(struct registers *saved, char *stack, size_t size, void (*run)(void))
{
	void **top = (void **)(stack + size);

	top[-2] = run;
	saved->stack_pointer = top - 2 - SAVED_REGISTERS;
}
#else
struct registers {
	ucontext_t context;
};

static void swap_registers(struct registers *from, struct registers *to)
{
	swapcontext(&from->context, &to->context);
}

static void prepare_registers(struct registers *saved, char *stack, size_t size, void (*run)(void))
{
	getcontext(&saved->context);
	saved->context.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = size };
	makecontext(&saved->context, run, 0);
}
#endif

struct shim_context {
	struct task_struct task;
	struct shim_context *next_free;
	struct registers registers;
	const void *stack;
	size_t size;
};

static struct shim_context *free_contexts __persistent;
static struct shim_context scheduler __persistent;

/* ASan's, if it is there. */
#pragma weak __sanitizer_start_switch_fiber
#pragma weak __sanitizer_finish_switch_fiber

static void switch_to(struct shim_context *from, struct shim_context *to)
{
	void *fake_stack = NULL;

	if (__sanitizer_start_switch_fiber)
		__sanitizer_start_switch_fiber(&fake_stack, to->stack, to->size);
	swap_registers(&from->registers, &to->registers);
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

	if (stack == MAP_FAILED || mprotect(stack, PAGE_SIZE, PROT_NONE))
		shim_fail("the host has no room for another stack");
	context = (struct shim_context *)(stack + STACK_SIZE - ALIGN(sizeof(*context), 16));
	context->stack = stack;
	context->size = (char *)context - stack;
	prepare_registers(&context->registers, stack, context->size, serve_tasks);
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
