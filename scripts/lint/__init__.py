# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Style and static checks. A check that has passed is not repeated until its inputs change."""
