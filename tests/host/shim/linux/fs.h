/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Character devices, and the memory of their users. */
#ifndef SHIM_LINUX_FS_H
#define SHIM_LINUX_FS_H

#define O_NONBLOCK		04000
#define EPOLLIN			0x01U
#define EPOLLPRI		0x02U
#define EPOLLERR		0x08U
#define EPOLLRDNORM		0x40U
#define MISC_DYNAMIC_MINOR	255

struct inode;

struct file {
	const struct file_operations *f_op;
	unsigned int f_flags;
	void *private_data;
};

struct poll_table_struct {
	wait_queue_head_t *queue;
	wait_queue_entry_t wait;
};

#define poll_table		struct poll_table_struct

struct file_operations {
	void *owner;
	int (*open)(struct inode *inode, struct file *file);
	int (*release)(struct inode *inode, struct file *file);
	ssize_t (*read)(struct file *file, char __user *buf, size_t size, loff_t *position);
	__poll_t (*poll)(struct file *file, poll_table *table);
	long (*unlocked_ioctl)(struct file *file, unsigned int request, unsigned long arg);
	long (*compat_ioctl)(struct file *file, unsigned int request, unsigned long arg);
};

struct miscdevice {
	int minor;
	const char *name;
	const char *nodename;
	umode_t mode;
	const struct file_operations *fops;
};

#define compat_ptr_ioctl	NULL
#define stream_open(inode, file) 0

int misc_register(struct miscdevice *device);
void misc_deregister(struct miscdevice *device);
void poll_wait(struct file *file, wait_queue_head_t *queue, poll_table *table);

unsigned long copy_from_user(void *to, const void __user *from, unsigned long size);
unsigned long copy_to_user(void __user *to, const void *from, unsigned long size);
unsigned long clear_user(void __user *to, unsigned long size);
size_t fault_in_writeable(char __user *place, size_t size);
int copy_struct_from_user(void *to, size_t size, const void __user *from, size_t user_size);
void *memdup_user(const void __user *from, size_t size);

#define u64_to_user_ptr(value)	((void __user *)(uintptr_t)(value))
#define get_user(variable, place) ({						\
	typeof((void)0, *(place)) _got = 0;				\
	int _fault = copy_from_user(&_got, place, sizeof(_got)) ? -EFAULT : 0; \
										\
	(variable) = _got;							\
	_fault;									\
})
#define put_user(value, place) ({						\
	typeof(*(place)) _put = (value);					\
										\
	copy_to_user(place, &_put, sizeof(_put)) ? -EFAULT : 0;			\
})

#endif
