# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

$(call test_program,rig-agent,scripts/rig/agent.c)
$(call test_program,rig-tsc-khz,scripts/rig/tsc-khz.c)

.PHONY: rig-programs
rig-programs: user build/tests/bin/rig-agent build/tests/bin/rig-tsc-khz
