/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What an operator's tools read: ports, CEPs, failures, peers and counters. And kill. */
#ifndef CEP_CHARDEV_DUMP_H
#define CEP_CHARDEV_DUMP_H

#include "file.h"

int cep_ioctl_ports(struct cep_file *file, void __user *arg);
int cep_ioctl_list(struct cep_file *file, void __user *arg);
int cep_ioctl_history(struct cep_file *file, void __user *arg);
int cep_ioctl_peers(struct cep_file *file, void __user *arg);
int cep_ioctl_kill(struct cep_file *file, void __user *arg);
int cep_ioctl_stats(struct cep_file *file, void __user *arg);

#endif
