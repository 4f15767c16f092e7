# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

# The job layer and the provider over the simulated fabric, whose symbols take the place of
# the libraries'.
JOB_SIM := $(wildcard tests/job/sim/*.c)
JOB_SIM_TESTS := $(wildcard tests/job/*.c tests/provider/*.c) $(JOB_SIM) $(PROVIDER_SOURCES) \
	$(filter-out $(JOB_PMIX_SOURCE) user/job/fabric/netdev.c,$(JOB_SOURCES))
JOB_SIM_LINK := $(LIBUCM) -libverbs -libumad -lxxhash -lcmocka -lfabric
JOB_SIM_FLAGS := $(JOB_PRIVATE_INCLUDE) $(PROVIDER_FLAGS) -pthread
JOB_ASAN := -fsanitize=address,undefined -fno-sanitize-recover=all

$(call test_program,job-sim-asan,$(JOB_SIM_TESTS),$(JOB_SIM_LINK),\
	$(JOB_SIM_FLAGS) $(JOB_ASAN))
$(call test_program,job-sim-tsan,$(JOB_SIM_TESTS),$(JOB_SIM_LINK),\
	$(JOB_SIM_FLAGS) -fsanitize=thread)
$(call test_program,job-sim,$(JOB_SIM_TESTS),$(JOB_SIM_LINK),$(JOB_SIM_FLAGS))

# For real launchers on the host, with the real library; and the same in guests.
JOB_LAUNCHED := tests/job/programs/one_adapter.c $(JOB_SIM)
JOB_LAUNCHED_LINK := $(LIBUCM_JOB) $(LIBUCM) -libverbs -libumad -ljson-c

$(call test_program,job-victim,tests/job/programs/job-victim.c,$(LIBUCM_JOB),$(JOB_INCLUDE))
$(call test_program,job-rounds,tests/job/programs/job-rounds.c user/cep-mesh/channel.c,\
	$(LIBUCM_JOB),$(JOB_INCLUDE))
$(call test_program,job-victim-sim,tests/job/programs/job-victim.c $(JOB_LAUNCHED),\
	$(JOB_LAUNCHED_LINK),$(JOB_SIM_FLAGS))
$(call test_program,cep-mesh-sim,$(wildcard user/cep-mesh/*.c) $(JOB_LAUNCHED),\
	$(JOB_LAUNCHED_LINK),$(JOB_SIM_FLAGS) -DCEP_VERSION=\"$(VERSION)\")

# Preloaded, gives any program that adapter, so that MPI runs on the host in shared memory.
$(call test_program,one-adapter.so,$(JOB_LAUNCHED),-shared $(JOB_LAUNCHED_LINK),\
	$(JOB_SIM_FLAGS) -fPIC)

# The whole of cep-mesh and the library under each sanitizer, for guests.
JOB_MESH_SOURCES := $(wildcard user/cep-mesh/*.c) $(JOB_SOURCES)
JOB_MESH_LINK := $(JOB_LINK) -ljson-c
JOB_MESH_FLAGS := $(JOB_FLAGS) -DCEP_VERSION=\"$(VERSION)\"

$(call test_program,cep-mesh-asan,$(JOB_MESH_SOURCES),$(JOB_MESH_LINK),$(JOB_MESH_FLAGS) $(JOB_ASAN))
$(call test_program,cep-mesh-tsan,$(JOB_MESH_SOURCES),$(JOB_MESH_LINK),\
	$(JOB_MESH_FLAGS) -fsanitize=thread)

include tests/bench/job.mk
