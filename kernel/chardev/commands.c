// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <linux/nospec.h>

#include "commands.h"
#include "compat.h"
#include "events.h"
#include "permission.h"

#define COMMAND_FLAGS	(CEP_COMMAND_SET_CONTEXT | CEP_COMMAND_LINKED)

union params {
	u32 size;
	struct cep_options options;
	struct cep_resolve_param resolve;
	struct cep_path_param path;
	struct cep_conn_param conn;
	struct cep_listen_param listen;
	struct cep_answer_param answer;
	struct cep_query_param query;
	struct cep_wait_param wait;
};

struct call {
	struct cep_file *file;
	struct cep_command *command;
	struct ib_cep *cep;
	size_t len;
	union params param;	/* zero, which means defaults, if none was given */
	u8 data[CEP_DATA_MAX];
};

static int op_set_options(struct call *call)
{
	return call->command->param ? ib_cep_set_options(call->cep, &call->param.options) : 0;
}

static int op_create(struct call *call)
{
	int err;

	call->cep = ib_cep_create(call->file->channel, NULL);
	if (IS_ERR(call->cep))
		return PTR_ERR(call->cep);
	err = op_set_options(call) ?: cep_file_publish(call->file, call->cep);
	if (err)
		ib_cep_destroy(call->cep);
	else
		call->command->cep = call->cep->handle;
	return err;
}

static int op_destroy(struct call *call)
{
	xa_erase(&call->file->ceps, call->cep->handle);
	ib_cep_destroy(call->cep);
	call->cep = NULL;
	return 0;
}

static int op_set_discriminator(struct call *call)
{
	return ib_cep_set_discriminator(call->cep, min_t(u64, call->command->value, U32_MAX),
					call->data, call->len);
}

static int op_resolve(struct call *call)
{
	return cep_may_use_port(call->file, call->param.resolve.local.ip_port) ?:
	       ib_cep_resolve(call->cep, &call->param.resolve);
}

static int op_set_path(struct call *call)
{
	return cep_may_set_path(&call->param.path) ?:
	       ib_cep_set_path(call->cep, &call->param.path, NULL);
}

static int op_connect(struct call *call)
{
	return cep_may_connect(call->file, call->cep, &call->param.conn) ?:
	       ib_cep_connect(call->cep, &call->param.conn, call->data, call->len);
}

static int op_listen(struct call *call)
{
	return cep_may_listen(call->file, &call->param.listen) ?:
	       ib_cep_listen(call->cep, &call->param.listen);
}

static int op_accept(struct call *call)
{
	return cep_may_use_qp(call->cep, call->param.conn.qpn) ?:
	       ib_cep_accept(call->cep, &call->param.conn, call->data, call->len);
}

static int op_confirm(struct call *call)
{
	return ib_cep_confirm(call->cep, call->data, call->len);
}

static int op_reject(struct call *call)
{
	return ib_cep_reject(call->cep, &call->param.answer, call->data, call->len);
}

static int op_discard(struct call *call)
{
	return ib_cep_discard(call->cep);
}

static int op_delay(struct call *call)
{
	return ib_cep_delay(call->cep, call->command->value, call->data, call->len);
}

static int op_establish(struct call *call)
{
	return ib_cep_establish(call->cep);
}

static int op_disconnect(struct call *call)
{
	if (call->command->value > CEP_DISCONNECT_ANSWER)
		return -EINVAL;
	return ib_cep_disconnect(call->cep, call->command->value, call->data, call->len);
}

static int op_cancel(struct call *call)
{
	return ib_cep_cancel(call->cep);
}

static int op_sidr_query(struct call *call)
{
	return ib_cep_sidr_query(call->cep, &call->param.query, call->data, call->len);
}

static int op_sidr_respond(struct call *call)
{
	const struct cep_answer_param *answer = &call->param.answer;

	return (answer->reason == CEP_SIDR_VALID ? cep_may_use_qp(call->cep, answer->qpn) : 0) ?:
	       ib_cep_sidr_respond(call->cep, answer, call->data, call->len);
}

static int op_set_alternate(struct call *call)
{
	return ib_cep_set_alternate(call->cep, &call->param.path, call->data, call->len);
}

static int op_alternate_respond(struct call *call)
{
	return ib_cep_alternate_respond(call->cep, &call->param.answer, call->data, call->len);
}

static int op_migrated(struct call *call)
{
	if (call->param.path.flags || call->param.path.reserved)
		return -EOPNOTSUPP;
	return ib_cep_migrated(call->cep, &call->param.path.path);
}

/* Its structure is all output, and too large to put on every command's stack. */
static noinline_for_stack int op_describe(struct call *call)
{
	struct cep_event __user *user = u64_to_user_ptr(call->command->param);
	struct cep_event event;
	u32 size;

	if (get_user(size, (u32 __user *)user))
		return -EFAULT;
	if (size < sizeof(event))
		return -ENODATA;
	if (size > PAGE_SIZE)
		return -E2BIG;
	ib_cep_describe(call->cep, &event);
	return cep_copy_out(user, size, &event, sizeof(event));
}

static int op_wait(struct call *call)
{
	int err = cep_file_wait(call->file, &call->param.wait);

	/* Stopping and continuing a program need not end a wait that has no end. */
	return err == -EINTR && call->param.wait.timeout_us == CEP_FOREVER ? -ERESTARTNOHAND : err;
}

enum traits {
	OPTIONAL	= BIT(0),	/* the structure may be left out */
	OUTPUT		= BIT(1),	/* it is copied back */
	OWN_PARAM	= BIT(2),	/* the handler copies it */
	DATA		= BIT(3),
	VALUE		= BIT(4),
	NO_HANDLE	= BIT(5),
	BLOCKS		= BIT(6),	/* runs without the file's mutex */
};

#define PARAM(member)	sizeof_field(union params, member)
#define FIRST_OPTIONS	offsetof(struct cep_options, keepalive_us)

static const struct operation {
	int (*run)(struct call *call);
	u16 param_size;
	u16 traits;
	u16 first_size;		/* if the structure has grown */
} operations[] = {
	[CEP_OP_CREATE]			= { op_create, PARAM(options), OPTIONAL | NO_HANDLE,
					    FIRST_OPTIONS },
	[CEP_OP_DESTROY]		= { op_destroy },
	[CEP_OP_SET_OPTIONS]		= { op_set_options, PARAM(options), OPTIONAL, FIRST_OPTIONS },
	[CEP_OP_SET_DISCRIMINATOR]	= { op_set_discriminator, 0, DATA | VALUE },
	[CEP_OP_RESOLVE]		= { op_resolve, PARAM(resolve) },
	[CEP_OP_SET_PATH]		= { op_set_path, PARAM(path) },
	[CEP_OP_CONNECT]		= { op_connect, PARAM(conn), DATA },
	[CEP_OP_LISTEN]			= { op_listen, PARAM(listen), OUTPUT },
	[CEP_OP_ACCEPT]			= { op_accept, PARAM(conn), DATA },
	[CEP_OP_CONFIRM]		= { op_confirm, 0, DATA },
	[CEP_OP_REJECT]			= { op_reject, PARAM(answer), OPTIONAL | DATA },
	[CEP_OP_DISCARD]		= { op_discard },
	[CEP_OP_DELAY]			= { op_delay, 0, DATA | VALUE },
	[CEP_OP_ESTABLISH]		= { op_establish },
	[CEP_OP_DISCONNECT]		= { op_disconnect, 0, DATA | VALUE },
	[CEP_OP_CANCEL]			= { op_cancel },
	[CEP_OP_SIDR_QUERY]		= { op_sidr_query, PARAM(query), OPTIONAL | DATA },
	[CEP_OP_SIDR_RESPOND]		= { op_sidr_respond, PARAM(answer), DATA },
	[CEP_OP_SET_ALTERNATE]		= { op_set_alternate, PARAM(path), DATA },
	[CEP_OP_ALTERNATE_RESPOND]	= { op_alternate_respond, PARAM(answer), OPTIONAL | DATA },
	[CEP_OP_MIGRATED]		= { op_migrated, PARAM(path), OPTIONAL | OUTPUT },
	[CEP_OP_DESCRIBE]		= { op_describe, 0, OWN_PARAM },
	[CEP_OP_WAIT]			= { op_wait, PARAM(wait), OUTPUT | NO_HANDLE | BLOCKS },
};

static int copy_arguments(struct call *call, const struct operation *op)
{
	const struct cep_command *command = call->command;
	void __user *param = u64_to_user_ptr(command->param);
	int err;

	if ((command->value && !(op->traits & VALUE)) ||
	    (command->data_len && !(op->traits & DATA)) ||
	    (command->cep && op->traits & NO_HANDLE) ||
	    (param && !op->param_size && !(op->traits & OWN_PARAM)))
		return -EINVAL;
	if (command->data_len > CEP_DATA_MAX)
		return -EMSGSIZE;
	call->len = command->data_len;
	if (call->len && copy_from_user(call->data, u64_to_user_ptr(command->data), call->len))
		return -EFAULT;

	if (!op->param_size || (!param && op->traits & OPTIONAL)) {
		memset(&call->param, 0, op->param_size);
		return 0;
	}
	err = cep_copy_in_grown(&call->param, op->param_size, op->first_size ?: op->param_size,
				param);
	/* Find out now, while nothing has changed. */
	if (!err && op->traits & OUTPUT && copy_to_user(param, &call->param, op->param_size))
		return -EFAULT;
	return err;
}

static int run_locked(struct call *call, const struct operation *op)
{
	const struct cep_command *command = call->command;
	int err = -ENOENT;

	if (mutex_lock_killable(&call->file->mutex))
		return -EINTR;
	call->cep = xa_load(&call->file->ceps, command->cep);
	if (call->cep || op->traits & NO_HANDLE)
		err = op->run(call);
	if (!err && call->cep && command->flags & CEP_COMMAND_SET_CONTEXT)
		WRITE_ONCE(call->cep->context64, command->context);
	mutex_unlock(&call->file->mutex);
	return err;
}

/* @previous is the handle that a linked command's zero stands for. */
static int run(struct cep_file *file, struct cep_command *command, u32 previous)
{
	const struct operation *op;
	struct call call __uninitialized;
	int err;

	if (!command->op || command->op >= ARRAY_SIZE(operations) ||
	    command->flags & ~COMMAND_FLAGS || command->reserved)
		return -EOPNOTSUPP;
	op = &operations[array_index_nospec(command->op, ARRAY_SIZE(operations))];
	if (command->flags & CEP_COMMAND_LINKED && !command->cep && !(op->traits & NO_HANDLE))
		command->cep = previous;

	call.file = file;
	call.command = command;
	err = copy_arguments(&call, op);
	if (!err)
		err = op->traits & BLOCKS ? op->run(&call) : run_locked(&call, op);
	if (!err && op->traits & OUTPUT && command->param &&
	    copy_to_user(u64_to_user_ptr(command->param), &call.param, op->param_size))
		return -EFAULT;
	return err;
}

int cep_ioctl_command(struct cep_file *file, void __user *arg)
{
	struct cep_command __user *user = arg;
	struct cep_command command;
	int err = cep_copy_in(&command, sizeof(command), user);

	if (err)
		return err;
	if (command.op != CEP_OP_CREATE)
		return run(file, &command, 0);
	return put_user(command.cep, &user->cep) ?: run(file, &command, 0) ?:
	       put_user(command.cep, &user->cep);
}

int cep_ioctl_batch(struct cep_file *file, void __user *arg)
{
	struct cep_batch __user *user_batch = arg;
	struct cep_command command = {};
	u32 previous = 0, failed = 0, i;
	struct cep_batch batch;
	int err, status = 0;

	err = cep_copy_in(&batch, sizeof(batch), arg);
	if (err)
		return err;
	if (batch.command_size < sizeof(command))
		return -ENODATA;
	if (batch.count > CEP_BATCH_MAX || batch.command_size > PAGE_SIZE)
		return -E2BIG;
	if (put_user(0, &user_batch->out_failed))
		return -EFAULT;

	for (i = 0; i < batch.count; i++) {
		struct cep_command __user *user = u64_to_user_ptr(batch.commands +
								  (u64)i * batch.command_size);

		err = copy_struct_from_user(&command, sizeof(command), user, batch.command_size);
		if (err == -EFAULT || put_user(0, &user->out_status))
			return -EFAULT;
		/* Nothing was copied, and the handle is written back. */
		if (err && get_user(command.cep, &user->cep))
			return -EFAULT;
		if (!err && command.size != batch.command_size)
			err = command.size < sizeof(command) ? -ENODATA : -EINVAL;
		if (!err && status && command.flags & CEP_COMMAND_LINKED)
			err = -ECANCELED;
		status = err ?: run(file, &command, previous);
		if (status == -ERESTARTNOHAND)
			status = -EINTR;
		previous = command.cep;
		failed += !!status;
		if (put_user(status, &user->out_status) || put_user(command.cep, &user->cep))
			return -EFAULT;
		cond_resched();
	}
	return put_user(failed, &user_batch->out_failed);
}
