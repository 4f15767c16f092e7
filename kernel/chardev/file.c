// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "file.h"

/* For a structure that was first released with the size @least. */
int cep_copy_in_grown(void *to, size_t size, size_t least, const void __user *from)
{
	u32 user_size;
	int err;

	if (get_user(user_size, (const u32 __user *)from))
		return -EFAULT;
	if (user_size < least)
		return -ENODATA;
	if (user_size > PAGE_SIZE)
		return -E2BIG;
	err = copy_struct_from_user(to, size, from, user_size);
	*(u32 *)to = user_size;
	return err;
}

int cep_copy_out(void __user *to, size_t user_size, const void *from, size_t size)
{
	if (copy_to_user(to, from, size) || (user_size > size && clear_user(to + size,
									    user_size - size)))
		return -EFAULT;
	return 0;
}

/* Handles come round late, so that a stale one names nothing. */
int cep_file_publish(struct cep_file *file, struct ib_cep *cep)
{
	int err = xa_alloc_cyclic(&file->ceps, &cep->handle, cep, XA_LIMIT(1, INT_MAX),
				  &file->next_handle, GFP_KERNEL_ACCOUNT);

	lockdep_assert_held(&file->mutex);
	return err < 0 ? -ENOMEM : 0;
}
