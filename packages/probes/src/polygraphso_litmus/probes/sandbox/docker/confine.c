/* guest/confine.py for a target's own image, which may have no Python and whose libraries are
 * untrusted, so this is linked statically. FILTER is the bytes of the system-call filter.
 * The arguments are the largest size of a file, and the command. */
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

static _Alignas(struct sock_filter) unsigned char code[] = {FILTER};

int main(int argc, char **argv) {
  if (argc < 3) return 2;
  rlim_t bytes = strtoull(argv[1], NULL, 10);
  struct rlimit file = {bytes, bytes}, core = {0, 0};
  struct sock_fprog filter = {sizeof code / sizeof(struct sock_filter), (struct sock_filter *)code};
  if (setrlimit(RLIMIT_FSIZE, &file) || setrlimit(RLIMIT_CORE, &core) ||
      (filter.len && prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter, 0, 0))) {
    perror("litmus: this container runtime takes no limits or system-call filter");
    return 1;
  }
  execvp(argv[2], argv + 2);
  fprintf(stderr, "litmus: cannot run %s: %s\n", argv[2], strerror(errno));
  return 127;
}
