/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The project's version. The Makefile reads it here, since DKMS builds without the Makefile. */
#ifndef CEP_VERSION_H
#define CEP_VERSION_H

#define CEP_VERSION "1.1.0"

#endif
