// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The device node's system calls, and access to user memory. The first page is never valid. */
#include "internal.h"

static struct miscdevice *node;
static int open_files;

int misc_register(struct miscdevice *device)
{
	if (shim_alloc_fails(GFP_KERNEL, SHIM_HERE))
		return -ENOMEM;
	node = device;
	shim_registrations++;
	return 0;
}

void misc_deregister(struct miscdevice *device)
{
	if (open_files)
		shim_fail("the test unloads a module that an open file pins");
	node = NULL;
	shim_registrations--;
}

struct file *shim_open(unsigned int flags)
{
	struct file *file;
	int err;

	if (!node)
		return ERR_PTR(-ENODEV);
	file = shim_zalloc(sizeof(*file));
	file->f_op = node->fops;
	file->f_flags = flags;
	err = file->f_op->open(NULL, file);
	if (err) {
		kfree(file);
		return ERR_PTR(err);
	}
	open_files++;
	return file;
}

/* No lock is held on the way back to the program, and a signal that does not kill is handled. */
static long leave_kernel(long result)
{
	might_sleep();
	WARN_ON(current->nr_held);
	current->signalled = current->killed;
	return result;
}

long shim_ioctl(struct file *file, unsigned int request, void *argument)
{
	long ret = leave_kernel(file->f_op->unlocked_ioctl(file, request, (unsigned long)argument));

	/* Every signal here has a handler. */
	return ret == -ERESTARTNOHAND ? -EINTR : ret;
}

ssize_t shim_read(struct file *file, void *buffer, size_t size)
{
	return leave_kernel(file->f_op->read(file, buffer, size, NULL));
}

void poll_wait(struct file *file, wait_queue_head_t *queue, poll_table *table)
{
	if (table->queue)
		return;
	table->queue = queue;
	add_wait_queue(queue, &table->wait);
}

__poll_t shim_poll(struct file *file, u64 timeout_us)
{
	poll_table table = { .wait = { .private = current, .func = woken_wake_function } };
	long left = DIV_ROUND_UP(timeout_us, USEC_PER_JIFFY);
	__poll_t mask;

	while (!(mask = file->f_op->poll(file, &table)) && left && !signal_pending(current))
		left = wait_woken(&table.wait, TASK_INTERRUPTIBLE, left);
	if (table.queue)
		remove_wait_queue(table.queue, &table.wait);
	return leave_kernel(mask);
}

void shim_close(struct file *file)
{
	leave_kernel(file->f_op->release(NULL, file));
	open_files--;
	kfree(file);
}

static bool faults(const void __user *place, size_t size)
{
	size_t offset = (uintptr_t)place - (uintptr_t)shim_settings.user_memory;

	might_sleep();
	if (!size)
		return false;
	if (shim_settings.user_memory &&
	    (offset > shim_settings.user_size || size > shim_settings.user_size - offset))
		return true;
	return (uintptr_t)place < PAGE_SIZE || shim_fails(&shim_faults.uaccess);
}

unsigned long copy_from_user(void *to, const void __user *from, unsigned long size)
{
	if (faults(from, size)) {
		memset(to, 0, size);
		return size;
	}
	if (size)
		memcpy(to, from, size);
	return 0;
}

unsigned long copy_to_user(void __user *to, const void *from, unsigned long size)
{
	if (faults(to, size))
		return size;
	if (size)
		memcpy(to, from, size);
	return 0;
}

unsigned long clear_user(void __user *to, unsigned long size)
{
	if (faults(to, size))
		return size;
	if (size)
		memset(to, 0, size);
	return 0;
}

size_t fault_in_writeable(char __user *place, size_t size)
{
	return faults(place, size) ? size : 0;
}

int copy_struct_from_user(void *to, size_t size, const void __user *from, size_t user_size)
{
	if (faults(from, user_size))
		return -EFAULT;
	if (user_size > size && memchr_inv((const char *)from + size, 0, user_size - size))
		return -E2BIG;
	memset(to, 0, size);
	memcpy(to, from, min(size, user_size));
	return 0;
}

void *memdup_user(const void __user *from, size_t size)
{
	void *copy = kmalloc(size, GFP_KERNEL);

	if (!copy)
		return ERR_PTR(-ENOMEM);
	if (!copy_from_user(copy, from, size))
		return copy;
	kfree(copy);
	return ERR_PTR(-EFAULT);
}
