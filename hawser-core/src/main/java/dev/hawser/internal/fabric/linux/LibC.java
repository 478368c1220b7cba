package dev.hawser.internal.fabric.linux;

import java.lang.foreign.Linker;
import java.lang.foreign.SymbolLookup;
import org.jspecify.annotations.Nullable;

/** The functions of the C library. */
final class LibC {
    private static final SymbolLookup LIBRARY = Linker.nativeLinker().defaultLookup();

    static final NativeFunction ERRNO_LOCATION = NativeFunction.find(LIBRARY, "__errno_location");
    static final NativeFunction CALLOC = NativeFunction.find(LIBRARY, "calloc");
    static final NativeFunction FREE = NativeFunction.find(LIBRARY, "free");
    static final NativeFunction DLOPEN = NativeFunction.find(LIBRARY, "dlopen");
    static final NativeFunction DLSYM = NativeFunction.find(LIBRARY, "dlsym");
    static final NativeFunction DLCLOSE = NativeFunction.find(LIBRARY, "dlclose");
    static final NativeFunction MMAP = NativeFunction.find(LIBRARY, "mmap");
    static final NativeFunction MUNMAP = NativeFunction.find(LIBRARY, "munmap");
    static final NativeFunction MADVISE = NativeFunction.find(LIBRARY, "madvise");
    static final NativeFunction SYSCALL = NativeFunction.find(LIBRARY, "syscall");
    static final NativeFunction SCHED_GETAFFINITY = NativeFunction.find(LIBRARY, "sched_getaffinity");
    static final NativeFunction SCHED_SETAFFINITY = NativeFunction.find(LIBRARY, "sched_setaffinity");
    static final NativeFunction GETPAGESIZE = NativeFunction.find(LIBRARY, "getpagesize");
    static final NativeFunction GETRLIMIT = NativeFunction.find(LIBRARY, "getrlimit");
    static final NativeFunction GETRANDOM = NativeFunction.find(LIBRARY, "getrandom");
    static final NativeFunction CLOSE = NativeFunction.find(LIBRARY, "close");
    static final NativeFunction FCNTL = NativeFunction.find(LIBRARY, "fcntl");
    static final NativeFunction WRITE = NativeFunction.find(LIBRARY, "write");
    static final NativeFunction EVENTFD = NativeFunction.find(LIBRARY, "eventfd");
    static final NativeFunction TIMERFD_CREATE = NativeFunction.find(LIBRARY, "timerfd_create");
    static final NativeFunction TIMERFD_SETTIME = NativeFunction.find(LIBRARY, "timerfd_settime");
    static final NativeFunction EPOLL_CREATE1 = NativeFunction.find(LIBRARY, "epoll_create1");
    static final NativeFunction EPOLL_CTL = NativeFunction.find(LIBRARY, "epoll_ctl");
    static final NativeFunction EPOLL_WAIT = NativeFunction.find(LIBRARY, "epoll_wait");
    static final NativeFunction SOCKET = NativeFunction.find(LIBRARY, "socket");
    static final NativeFunction BIND = NativeFunction.find(LIBRARY, "bind");
    static final NativeFunction LISTEN = NativeFunction.find(LIBRARY, "listen");
    static final NativeFunction ACCEPT4 = NativeFunction.find(LIBRARY, "accept4");
    static final NativeFunction CONNECT = NativeFunction.find(LIBRARY, "connect");
    static final NativeFunction GETSOCKNAME = NativeFunction.find(LIBRARY, "getsockname");
    static final NativeFunction GETSOCKOPT = NativeFunction.find(LIBRARY, "getsockopt");
    static final NativeFunction SETSOCKOPT = NativeFunction.find(LIBRARY, "setsockopt");
    static final NativeFunction SHUTDOWN = NativeFunction.find(LIBRARY, "shutdown");
    static final NativeFunction RECV = NativeFunction.find(LIBRARY, "recv");
    static final NativeFunction SEND = NativeFunction.find(LIBRARY, "send");
    static final NativeFunction SENDMSG = NativeFunction.find(LIBRARY, "sendmsg");
    static final NativeFunction SENDFILE = NativeFunction.find(LIBRARY, "sendfile");
    static final NativeFunction READAHEAD = NativeFunction.find(LIBRARY, "readahead");
    static final NativeFunction PREAD = NativeFunction.find(LIBRARY, "pread");
    /** Null in musl before 1.2.5. */
    static final @Nullable NativeFunction PREADV2 = LIBRARY.find("preadv2")
            .map(address -> new NativeFunction("preadv2", address))
            .orElse(null);

    static final NativeFunction RECVMSG = NativeFunction.find(LIBRARY, "recvmsg");
    static final NativeFunction GETEUID = NativeFunction.find(LIBRARY, "geteuid");
    static final NativeFunction FALLOCATE = NativeFunction.find(LIBRARY, "fallocate");
    static final NativeFunction FSTATFS = NativeFunction.find(LIBRARY, "fstatfs");
    static final NativeFunction LSEEK = NativeFunction.find(LIBRARY, "lseek");
    static final NativeFunction OPEN = NativeFunction.find(LIBRARY, "open");
    static final NativeFunction CHMOD = NativeFunction.find(LIBRARY, "chmod");
    static final NativeFunction UNLINK = NativeFunction.find(LIBRARY, "unlink");

    private LibC() {}
}
