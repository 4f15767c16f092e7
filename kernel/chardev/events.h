/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Handing events to programs, by read() and by CEP_OP_WAIT. */
#ifndef CEP_CHARDEV_EVENTS_H
#define CEP_CHARDEV_EVENTS_H

#include "file.h"

ssize_t cep_file_read(struct file *filp, char __user *buf, size_t size, loff_t *position);
int cep_file_wait(struct cep_file *file, struct cep_wait_param *param);

#endif
