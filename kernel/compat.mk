# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# Differences between kernels are probed here and bridged in compat.h. Never by version, since
# distributions backport.
header = $(if $(filter rdma/%,$(1)),$(RDMA_TREE),$(srctree))/include/$(1)
has = $(shell grep -qs '$(2)' $(header) && echo -DCEP_HAVE_$(3))
lacks = $(shell grep -qs '$(2)' $(header) || echo -DCEP_NO_$(3))
subdir-ccflags-y += $(call has,linux/workqueue.h,WQ_PERCPU,WQ_PERCPU)
subdir-ccflags-y += $(call has,net/net_namespace.h,atomic64_t.*net_cookie,LAZY_NET_COOKIE)
subdir-ccflags-y += $(call has,rdma/ib_cm.h,__be64 service_mask.;,LISTEN_MASK)
subdir-ccflags-y += $(call has,rdma/ib_sa.h,unsigned int num_p,UNSIGNED_PATH_COUNT)
subdir-ccflags-y += $(call has,rdma/ib_verbs.h,IB_ACCESS_FLUSH_GLOBAL,FLUSH_ACCESS)
subdir-ccflags-y += $(call lacks,linux/pagemap.h,fault_in_writeable,FAULT_IN_WRITEABLE)
subdir-ccflags-y += $(call lacks,linux/timer.h,timer_delete\b,TIMER_DELETE)
subdir-ccflags-y += $(call lacks,rdma/ib_cm.h,primary_path_inbound,DIRECTED_PATHS)
subdir-ccflags-y += $(call lacks,rdma/ib_sa.h,int num_p,PATH_COUNT)
subdir-ccflags-y += $(call lacks,rdma/ib_sysfs.h,ib_port_attribute,PORT_GROUPS)
subdir-ccflags-y += $(shell grep -qs int_active_memcg $(objtree)/Module.symvers || \
			    echo -DCEP_NO_INTERRUPT_MEMCG)
