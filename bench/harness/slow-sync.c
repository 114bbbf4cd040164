// Preloaded for --sync-ms: each call that waits for the disk takes BENCH_SYNC_MS longer.
// The waits of different threads overlap, which is kinder than most real disks.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

static void linger(void) {
  const char *setting = getenv("BENCH_SYNC_MS");
  long ms = setting ? atol(setting) : 0;
  struct timespec left = {ms / 1000, ms % 1000 * 1000000};
  while (nanosleep(&left, &left) == -1 && errno == EINTR) {}
}

// A write to such a file is a sync too, and LMDB commits with one. O_SYNC includes this bit.
static int writes_through(int fd) {
  int flags = fcntl(fd, F_GETFL);
  return flags != -1 && (flags & O_DSYNC);
}

#define SLOW(type, name, parameters, arguments, is_sync) \
  type name parameters {                                 \
    static type(*_Atomic real) parameters;               \
    if (!real) real = dlsym(RTLD_NEXT, #name);           \
    type result = real arguments;                        \
    int error = errno;                                   \
    if (is_sync) linger();                               \
    errno = error;                                       \
    return result;                                       \
  }

SLOW(int, fsync, (int fd), (fd), 1)
SLOW(int, fdatasync, (int fd), (fd), 1)
SLOW(int, msync, (void *start, size_t size, int flags), (start, size, flags), flags & MS_SYNC)

#define SLOW_WRITE(name, parameters, arguments) SLOW(ssize_t, name, parameters, arguments, writes_through(fd))

SLOW_WRITE(write, (int fd, const void *bytes, size_t size), (fd, bytes, size))
SLOW_WRITE(writev, (int fd, const struct iovec *parts, int count), (fd, parts, count))
SLOW_WRITE(pwrite, (int fd, const void *bytes, size_t size, off_t at), (fd, bytes, size, at))
SLOW_WRITE(pwritev, (int fd, const struct iovec *parts, int count, off_t at), (fd, parts, count, at))
#ifdef __GLIBC__
SLOW_WRITE(pwrite64, (int fd, const void *bytes, size_t size, off64_t at), (fd, bytes, size, at))
SLOW_WRITE(pwritev64, (int fd, const struct iovec *parts, int count, off64_t at), (fd, parts, count, at))
#endif
