package dev.hawser.internal.fabric;

/** A failed call into the fabric. The message reads "call: reason". */
public final class FabricException extends Exception {
    private static final long serialVersionUID = 1;

    private final int errno;

    public FabricException(String call, int errno) {
        this(call, errno, Errno.describe(errno));
    }

    public FabricException(String call, int errno, String reason) {
        super(call + ": " + reason);
        this.errno = errno;
    }

    /** Returns the positive Linux error number that fits best. */
    public int errno() {
        return errno;
    }
}
