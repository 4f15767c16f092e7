/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef CEP_NAMES_H
#define CEP_NAMES_H

#include "protocol/conn.h"

extern const char * const state_names[CEP_STATES];
extern const char * const input_names[CEP_INPUTS];

#endif
