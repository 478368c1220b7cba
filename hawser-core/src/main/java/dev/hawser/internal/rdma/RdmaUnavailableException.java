package dev.hawser.internal.rdma;

import dev.hawser.internal.fabric.Errno;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.loop.Loop;

/** RDMA cannot be used for an address. The message says why. */
public final class RdmaUnavailableException extends Exception {
    private static final long serialVersionUID = 1;

    private final boolean lasting;
    private final boolean shortage;

    public RdmaUnavailableException(String reason, boolean lasting) {
        this(reason, lasting, false);
    }

    /** A failure during a shortage never counts as lasting, whatever {@code lasting} says. */
    RdmaUnavailableException(String reason, boolean lasting, boolean shortage) {
        super(reason, null, false, false);
        this.lasting = lasting && !shortage;
        this.shortage = shortage;
    }

    /**
     * Converts whatever a call into the fabric threw to a transient failure, and logs it if it is a bug. An
     * {@code RdmaUnavailableException} is returned unchanged.
     */
    public static RdmaUnavailableException from(Throwable error, Loop loop) {
        return switch (error) {
            case RdmaUnavailableException known -> known;
            case FabricException failed ->
                new RdmaUnavailableException(String.valueOf(failed.getMessage()), false, isShortage(failed));
            case OutOfMemoryError _ -> new RdmaUnavailableException(error.toString(), false, true);
            default -> {
                loop.errors().report("internal error while setting up RDMA", error);
                yield new RdmaUnavailableException("internal error: " + error, false);
            }
        };
    }

    /**
     * Returns whether an error means that the process is short of resources. Reaching a limit on pinned memory does not
     * count: the process can still allocate, and only RDMA is unavailable.
     */
    static boolean isShortage(FabricException error) {
        return Errno.isShortage(error.errno())
                && !String.valueOf(error.getMessage()).contains("limit of");
    }

    /** Returns whether the cause is the host's hardware or configuration, so that trying again is of no use. */
    public boolean lasting() {
        return lasting;
    }

    /** Returns whether the process lacked descriptors, threads or memory. */
    public boolean isShortage() {
        return shortage;
    }

    public String reason() {
        return String.valueOf(getMessage());
    }
}
