/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Prometheus's text format. Names leave out the prefix ib_cep_. */
#ifndef CEPCTL_METRICS_H
#define CEPCTL_METRICS_H

void begin_metric(const char *name, const char *type, const char *help);
/* Both leave the braces open for more labels. */
void begin_port_sample(const char *name, const char *device, unsigned int port);
void add_label(const char *name, const char *value);

#endif
