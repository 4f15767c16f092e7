// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* cepctl doctor: which CM is loaded, and which a boot would load. */
#include <sys/utsname.h>
#include <unistd.h>

#include "doctor.h"

#define DKMS_SYNC	"/usr/libexec/ib-cep/dkms-sync"
#define DKMS_FAILURES	"/var/lib/ib-cep"

static const char *how_to_build(void)
{
	return access(DKMS_SYNC, F_OK) ? "make && make install  # in the source tree" :
					 DKMS_SYNC "  # once the kernel's headers are installed";
}

/* Gives nothing if there is no such log. */
static struct text first_error(const char *log)
{
	FILE *file = fopen(log, "re");
	struct text line, error = {};

	while (file && !*error.s && fgets(line.s, sizeof(line.s), file))
		if (strstr(line.s, "error: ") || strcasestr(line.s, "ERROR") == line.s)
			error = printable(line.s, strcspn(line.s, "\n"));
	if (file)
		fclose(file);
	return error;
}

static void explain_missing_build(void)
{
	struct utsname host;
	struct text log;

	uname(&host);
	log = text(DKMS_FAILURES "/%s.log", host.release);
	if (access(log.s, F_OK))
		finding(PROBLEM, "ib_cep", "not loaded, and not installed for this kernel",
			how_to_build());
	else
		finding(PROBLEM, "ib_cep",
			text("its build for this kernel failed. %s", first_error(log.s).s).s,
			text("less %s  # then run " DKMS_SYNC, log.s).s);
}

static bool refused_by_kernel(void)
{
	FILE *file = fopen("/proc/cmdline", "re");
	bool refused = false;
	char word[1024];

	while (file && fscanf(file, "%1023s", word) == 1)
		refused |= strstr(word, "module_blacklist=") == word && strstr(word, "ib_cep");
	if (file)
		fclose(file);
	return refused;
}

static bool signatures_required(void)
{
	struct text lockdown = read_line("/sys/kernel/security/lockdown");

	return *read_line("/sys/module/module/parameters/sig_enforce").s == 'Y' ||
	       (*lockdown.s && !strstr(lockdown.s, "[none]"));
}

static void explain_absence(void)
{
	const char *load = stock_ib_cm_loaded() ? "cepctl switch ours" : "modprobe ib_cep";
	struct text signer = installed_field("ib_cep", "signer");

	if (!module_installed("ib_cep")) {
		explain_missing_build();
	} else if (built_for_another_stack()) {
		finding(PROBLEM, "ib_cep", "not loaded: it was built for other RDMA modules than this kernel's",
			how_to_build());
	} else if (refused_by_kernel()) {
		finding(PROBLEM, "ib_cep", "switched off by module_blacklist= on the kernel's command line",
			"editor /etc/default/grub && update-grub && reboot");
	} else if (signatures_required() && !*signer.s) {
		finding(PROBLEM, "ib_cep", "not signed, and this kernel loads only signed modules",
			"man 7 ib_cep  # under SECURE BOOT");
	} else {
		finding(PROBLEM, "ib_cep", stock_ib_cm_loaded() ?
			"not loaded, because the kernel's own ib_cm is" : "not loaded", load);
		if (signatures_required())
			finding(WARNING, "ib_cep",
				text("signed by '%s', whose key the kernel must trust", signer.s).s,
				"mokutil --import /var/lib/dkms/mok.pub && reboot");
	}
}

void check_modules(void)
{
	struct text version = read_line("/sys/module/ib_cep/version");

	if (MODULE_LOADED("ib_cep"))
		finding(OK, "ib_cep", text("loaded%s%s", *version.s ? ", version " : "", version.s).s,
			NULL);
	else
		explain_absence();

	if (older_than_cepctl())
		finding(WARNING, "ib_cep",
			"older than cepctl " CEP_VERSION ", so some commands and columns are missing",
			"cepctl switch ours  # once the newer modules are installed");

	if (our_ib_cm_loaded())
		finding(OK, "ib_cm", "ours is loaded, so its users go through ib_cep", NULL);
	else if (stock_ib_cm_loaded() && MODULE_LOADED("ib_cep"))
		finding(PROBLEM, "ib_cm",
			"the kernel's own is loaded beside ib_cep, and only one of them has each port",
			"cepctl switch ours");
	else if (MODULE_LOADED("ib_cep"))
		finding(WARNING, "ib_cm", "not loaded: rdma_cm and storage over RDMA need it",
			"modprobe ib_cm");

	if (!module_installed("ib_cep"))
		return;
	if (newer_installed())
		finding(WARNING, "ib_cep", "another version is installed than the one that runs",
			"cepctl switch ours");
	if (MODULE_LOADED("ib_cep") && built_for_another_stack())
		finding(WARNING, "ib_cep",
			"built for other RDMA modules than are installed, so a boot gives their own CM",
			how_to_build());
	if (!loader_installed())
		finding(PROBLEM, "modprobe", "the rules that load ib_cep with its ib_cm are missing",
			"apt-get reinstall ib-cep-dkms  # or: make install-modules");
	if (blacklisted())
		finding(WARNING, "modprobe", "ib_cep is blacklisted, so a boot gives the kernel's own CM",
			"grep -r 'blacklist.*ib.cep' /etc/modprobe.d /proc/cmdline");
}
