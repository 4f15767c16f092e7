// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Process 1 of a guest: runs commands for the host, and relays their input,
 * output and exit status over a virtio serial port. channel.py is the other end.
 */
#include <err.h>
#include <fcntl.h>
#include <grp.h>
#include <poll.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#define MAX_JOBS 256
#define MAX_WORDS 32
#define MAX_PAYLOAD (1 << 20)

enum frame_type {
	FRAME_RUN,	/* value: user ID; payload: command */
	FRAME_INPUT,	/* no payload: end of file */
	FRAME_SIGNAL,	/* value: signal for the process group */
	FRAME_STDOUT,
	FRAME_STDERR,
	FRAME_EXIT,	/* value: wait status */
};

struct frame {
	uint32_t type;
	uint32_t job;
	uint32_t value;
	uint32_t length;
	char payload[];
};

struct job {
	uint32_t id;
	pid_t pid;	/* 0: the slot is free */
	int fd[3];	/* our ends of its standard streams, or -1 */
};

static struct job jobs[MAX_JOBS];
static struct frame *frame;
static int port;

static void read_port(void *buffer, size_t length)
{
	for (size_t done = 0; done < length;) {
		ssize_t n = read(port, (char *)buffer + done, length - done);

		if (n <= 0)
			errx(1, "the host has gone");
		done += n;
	}
}

static void send_frame(enum frame_type type, const struct job *job, int value, size_t length)
{
	*frame = (struct frame){ .type = type, .job = job->id, .value = value, .length = length };
	length += sizeof(*frame);
	for (size_t done = 0; done < length;) {
		ssize_t n = write(port, (char *)frame + done, length - done);

		if (n < 0)
			err(1, "write to the host");
		done += n;
	}
}

static void close_stream(struct job *job, int stream)
{
	if (job->fd[stream] >= 0)
		close(job->fd[stream]);
	job->fd[stream] = -1;
}

/* One read empties a pipe, since none holds more than MAX_PAYLOAD. */
static void relay_output(struct job *job, int stream)
{
	ssize_t n = read(job->fd[stream], frame->payload, MAX_PAYLOAD);

	if (n > 0)
		send_frame(stream == STDOUT_FILENO ? FRAME_STDOUT : FRAME_STDERR, job, 0, n);
	else if (!n)
		close_stream(job, stream);
}

/* Bash is slow to start. Returns if the command is more than a program and its words. */
static void exec_without_shell(const char *command)
{
	char *words[MAX_WORDS + 1] = {}, *rest;
	size_t count = 0;

	if (strpbrk(command, "\t\n!\"#$&'()*;<>?[\\]`{|}~"))
		return;
	if (!strncmp(command, "exec ", strlen("exec ")))
		command += strlen("exec ");
	rest = strdupa(command);
	while (count < MAX_WORDS && (words[count] = strtok_r(rest, " ", &rest)))
		count++;
	if (count && count < MAX_WORDS && !strchr(words[0], '='))
		execvp(words[0], words);
}

static void exec_command(const int streams[3], uid_t user, const char *command)
{
	sigset_t none;

	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	setsid();
	for (int i = 0; i < 3; i++)
		dup2(streams[i], i);
	if (user && (setgroups(0, NULL) || setgid(user) || setuid(user)))
		err(127, "become user %u", user);
	exec_without_shell(command);
	execl("/bin/bash", "bash", "-o", "pipefail", "-c", command, NULL);
	err(127, "bash");
}

static void start_job(void)
{
	struct job *job = jobs;
	int theirs[3];

	while (job->pid)
		if (++job == jobs + MAX_JOBS)
			errx(1, "more than %d commands at once", MAX_JOBS);

	for (int i = 0; i < 3; i++) {
		int ends[2];

		if (pipe2(ends, O_CLOEXEC))
			err(1, "pipe");
		theirs[i] = ends[i != STDIN_FILENO];
		job->fd[i] = ends[i == STDIN_FILENO];
		fcntl(job->fd[i], F_SETFL, i == STDIN_FILENO ? 0 : O_NONBLOCK);
	}
	/* Room for the largest input, so that a slow reader does not stop us. */
	fcntl(job->fd[STDIN_FILENO], F_SETPIPE_SZ, MAX_PAYLOAD);

	frame->payload[frame->length] = '\0';
	job->id = frame->job;
	job->pid = fork();
	if (job->pid < 0)
		err(1, "fork");
	if (!job->pid)
		exec_command(theirs, frame->value, frame->payload);
	for (int i = 0; i < 3; i++)
		close(theirs[i]);
}

static void control_job(struct job *job)
{
	if (frame->type == FRAME_SIGNAL) {
		/* A job that has only just been forked has no group yet. */
		if (kill(-job->pid, (int)frame->value))
			kill(job->pid, (int)frame->value);
	} else if (write(job->fd[STDIN_FILENO], frame->payload, frame->length) <= 0) {
		close_stream(job, STDIN_FILENO);
	}
}

static void serve_host(void)
{
	read_port(frame, sizeof(*frame));
	if (frame->length > MAX_PAYLOAD)
		errx(1, "frame of %u bytes", frame->length);
	read_port(frame->payload, frame->length);

	if (frame->type == FRAME_RUN) {
		start_job();
		return;
	}
	for (struct job *job = jobs; job < jobs + MAX_JOBS; job++)
		if (job->pid && job->id == frame->job)
			control_job(job);
}

static void finish_job(struct job *job, int status)
{
	relay_output(job, STDOUT_FILENO);
	relay_output(job, STDERR_FILENO);
	for (int i = 0; i < 3; i++)
		close_stream(job, i);
	send_frame(FRAME_EXIT, job, status, 0);
	job->pid = 0;
}

static void reap_children(int signals)
{
	struct signalfd_siginfo info;
	int status;
	pid_t pid;

	if (read(signals, &info, sizeof(info)) < 0)
		err(1, "signalfd");
	while ((pid = waitpid(-1, &status, WNOHANG)) > 0)
		for (struct job *job = jobs; job < jobs + MAX_JOBS; job++)
			if (job->pid == pid)
				finish_job(job, status);
}

static void serve(int signals)
{
	struct pollfd fds[2 + 2 * MAX_JOBS] = { { port, POLLIN, 0 }, { signals, POLLIN, 0 } };
	struct job *owners[2 + 2 * MAX_JOBS];
	int count = 2;

	for (struct job *job = jobs; job < jobs + MAX_JOBS; job++) {
		for (int stream = STDOUT_FILENO; job->pid && stream <= STDERR_FILENO; stream++) {
			owners[count] = job;
			fds[count++] = (struct pollfd){ job->fd[stream], POLLIN, 0 };
		}
	}
	if (poll(fds, count, -1) < 0)
		return;

	for (int i = 2; i < count; i++)
		if (fds[i].revents)
			relay_output(owners[i], STDOUT_FILENO + i % 2);
	if (fds[1].revents)
		reap_children(signals);
	if (fds[0].revents)
		serve_host();
}

int main(int argc, char **argv)
{
	sigset_t blocked;
	int signals;

	if (argc != 2)
		errx(2, "usage: rig-agent PORT");

	sigemptyset(&blocked);
	sigaddset(&blocked, SIGCHLD);
	sigaddset(&blocked, SIGPIPE);
	sigprocmask(SIG_BLOCK, &blocked, NULL);
	signals = signalfd(-1, &blocked, SFD_CLOEXEC);
	frame = malloc(sizeof(*frame) + MAX_PAYLOAD + 1);
	port = open(argv[1], O_RDWR | O_CLOEXEC);
	if (signals < 0 || !frame || port < 0)
		err(1, "%s", argv[1]);

	for (;;)
		serve(signals);
}
