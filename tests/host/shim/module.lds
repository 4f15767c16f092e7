/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Gathers the static data of the modules and of the shim, which each run starts afresh. */
SECTIONS {
	.shim_data : ALIGN(64) {
		shim_data_start = .;
		*(shim_percpu)
		. = shim_data_start + 3 * 4096;	/* SHIM_CPUS * SHIM_PERCPU_SIZE */
		*/kernel/*.o(.data .data.* .bss .bss.*)
		*/shim/*.o(.data .data.* .bss .bss.*)
		shim_data_end = .;
	}
} INSERT BEFORE .data;
