// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* A program on the lab's node. */
#include "lab.h"

struct program program_start(u32 uid, u64 capabilities)
{
	struct program program = { shim_process_create(uid, capabilities, lab.node.net) };

	shim_process_enter(program.process);
	program.file = shim_open(0);
	shim_process_enter(NULL);
	expect(!IS_ERR(program.file));
	return program;
}

void program_exit(struct program *program)
{
	shim_close(program->file);
	shim_process_exit(program->process);
}

int program_ioctl(struct program *program, unsigned int request, void *argument)
{
	int err;

	shim_process_enter(program->process);
	err = shim_ioctl(program->file, request, argument);
	shim_process_enter(NULL);
	return err;
}

int program_run(struct program *program, enum cep_op op, u32 cep, void *param)
{
	struct cep_command command = { sizeof(command), op, .cep = cep, .param = (uintptr_t)param };

	return program_ioctl(program, CEP_IOC_COMMAND, &command);
}

u32 program_create(struct program *program)
{
	struct cep_command command = { sizeof(command), CEP_OP_CREATE };

	expect_equal(program_ioctl(program, CEP_IOC_COMMAND, &command), 0);
	return command.cep;
}
