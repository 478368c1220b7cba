package dev.hawser.internal.fabric;

/** Linux error numbers, which are the same on x86-64 and aarch64. Every fabric reports in these. */
public final class Errno {
    public static final int EPERM = 1;
    public static final int ENOENT = 2;
    public static final int EINTR = 4;
    public static final int EIO = 5;
    public static final int EAGAIN = 11;
    public static final int ENOMEM = 12;
    public static final int EACCES = 13;
    public static final int EFAULT = 14;
    public static final int EBUSY = 16;
    public static final int ENODEV = 19;
    public static final int EINVAL = 22;
    public static final int ENFILE = 23;
    public static final int EMFILE = 24;
    public static final int EPIPE = 32;
    public static final int ENOSYS = 38;
    public static final int ENODATA = 61;
    public static final int EOPNOTSUPP = 95;
    public static final int EAFNOSUPPORT = 97;
    public static final int EADDRINUSE = 98;
    public static final int EADDRNOTAVAIL = 99;
    public static final int ENETDOWN = 100;
    public static final int ENETUNREACH = 101;
    public static final int ECONNABORTED = 103;
    public static final int ECONNRESET = 104;
    public static final int ENOBUFS = 105;
    public static final int ENOTCONN = 107;
    public static final int ETIMEDOUT = 110;
    public static final int ECONNREFUSED = 111;
    public static final int EHOSTUNREACH = 113;
    public static final int EINPROGRESS = 115;

    private Errno() {}

    /**
     * Returns whether the process or the host has run out of descriptors, threads or memory. Such a failure
     * is temporary.
     */
    public static boolean isShortage(int errno) {
        return errno == ENOMEM || errno == EMFILE || errno == ENFILE || errno == EAGAIN || errno == ENOBUFS;
    }

    public static String describe(int errno) {
        return switch (errno) {
            case EPERM -> "operation not permitted (EPERM)";
            case ENOENT -> "not found (ENOENT)";
            case EIO -> "input/output error (EIO)";
            case EAGAIN -> "temporarily unavailable (EAGAIN)";
            case ENOMEM -> "out of memory (ENOMEM)";
            case EACCES -> "permission denied (EACCES)";
            case EFAULT -> "bad address (EFAULT)";
            case EBUSY -> "still in use (EBUSY)";
            case ENODEV -> "no such device (ENODEV)";
            case EINVAL -> "invalid argument (EINVAL)";
            case ENFILE -> "the system has no descriptors left (ENFILE)";
            case EMFILE -> "the process has no descriptors left (EMFILE); raise ulimit -n";
            case EPIPE -> "broken pipe (EPIPE)";
            case ENOSYS -> "not supported by this kernel (ENOSYS)";
            case ENODATA -> "no data (ENODATA)";
            case EOPNOTSUPP -> "not supported (EOPNOTSUPP)";
            case EAFNOSUPPORT -> "address family not supported (EAFNOSUPPORT)";
            case EADDRINUSE -> "address already in use (EADDRINUSE)";
            case EADDRNOTAVAIL -> "address not available on this host (EADDRNOTAVAIL)";
            case ENETDOWN -> "network is down (ENETDOWN)";
            case ENETUNREACH -> "network is unreachable (ENETUNREACH)";
            case ECONNABORTED -> "connection aborted (ECONNABORTED)";
            case ECONNRESET -> "connection reset (ECONNRESET)";
            case ENOBUFS -> "the kernel has no buffer space left (ENOBUFS)";
            case ENOTCONN -> "not connected (ENOTCONN)";
            case ETIMEDOUT -> "timed out (ETIMEDOUT)";
            case ECONNREFUSED -> "connection refused (ECONNREFUSED)";
            case EHOSTUNREACH -> "no route to host (EHOSTUNREACH)";
            default -> "errno " + errno;
        };
    }
}
