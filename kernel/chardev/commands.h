/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Commands: one table says what each takes, and one path copies it in and out. */
#ifndef CEP_CHARDEV_COMMANDS_H
#define CEP_CHARDEV_COMMANDS_H

#include "file.h"

int cep_ioctl_command(struct cep_file *file, void __user *arg);
int cep_ioctl_batch(struct cep_file *file, void __user *arg);

#endif
