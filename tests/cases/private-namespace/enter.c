/* A tiny container: copies the workload to a private tmpfs and runs it there. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	int from = open("inside", O_RDONLY | O_CLOEXEC);
	if (mount("box", "box", "tmpfs", 0, 0) || chroot("box") || chdir("/") || mkdir("tmp", 0777))
		return perror("enter"), 1;
	int to = open("app", O_WRONLY | O_CREAT, 0755);
	while (sendfile(to, from, 0, 1 << 20) > 0) {
	}
	close(to);
	execv("/app", argv);
	perror("app");
	return 1;
}
