# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Manual pages, from the kernel-doc comments and from the templates of Documentation/man."""
