/* guest/confine.py for a target's own image, which may have no Python and whose libraries are
 * untrusted, so this is linked statically. FILTER and NOTIFYING are the bytes of the two filters.
 * The arguments are those of confine.py. */
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

static _Alignas(struct sock_filter) unsigned char code[] = {FILTER};
static _Alignas(struct sock_filter) unsigned char notifying[] = {NOTIFYING};

/* As guest/intercept.py does. */
static int report_programs(void) {
  struct sock_fprog filter = {sizeof notifying / sizeof(struct sock_filter),
                              (struct sock_filter *)notifying};
  int listener = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
                         SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_TSYNC_ESRCH, &filter);
  struct sockaddr_un address = {AF_UNIX, "\0litmus"};
  struct iovec no_helpers = {"", 1};
  _Alignas(struct cmsghdr) char rights[CMSG_SPACE(sizeof listener)] = {0};
  struct msghdr message = {.msg_name = &address,
                           .msg_namelen = offsetof(struct sockaddr_un, sun_path) + 1 +
                                          strlen(address.sun_path + 1),
                           .msg_iov = &no_helpers,
                           .msg_iovlen = 1};
  if (listener >= 0) {
    message.msg_control = rights;
    message.msg_controllen = sizeof rights;
    struct cmsghdr *header = CMSG_FIRSTHDR(&message);
    *header = (struct cmsghdr){CMSG_LEN(sizeof listener), SOL_SOCKET, SCM_RIGHTS};
    memcpy(CMSG_DATA(header), &listener, sizeof listener);
  }
  return sendmsg(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0), &message, 0) < 0;
}

int main(int argc, char **argv) {
  if (argc < 4) return 2;
  rlim_t bytes = strtoull(argv[1], NULL, 10);
  struct rlimit file = {bytes, bytes}, core = {0, 0};
  struct sock_fprog filter = {sizeof code / sizeof(struct sock_filter), (struct sock_filter *)code};
  if (setrlimit(RLIMIT_FSIZE, &file) || setrlimit(RLIMIT_CORE, &core) ||
      (filter.len && prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter, 0, 0)) ||
      (!strcmp(argv[2], "watched") && report_programs())) {
    perror("litmus: this container runtime takes no limits or system-call filter");
    return 1;
  }
  execvp(argv[3], argv + 3);
  fprintf(stderr, "litmus: cannot run %s: %s\n", argv[3], strerror(errno));
  return 127;
}
