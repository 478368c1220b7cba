package dev.hawser.spi.verbs;

import dev.hawser.HawserException;
import dev.hawser.internal.fabric.Errno;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.report.Failures;

/** A call to the system or the device failed. The message names the call and the reason. */
public final class WireException extends Exception {
    private static final long serialVersionUID = 1;

    /** The kinds of failure that a wire needs to tell apart in its own errors. */
    public enum Kind {
        ADDRESS_IN_USE,
        /** No device has the local address. */
        BAD_ADDRESS,
        UNREACHABLE,
        /** The process lacks descriptors, threads or memory. */
        SHORTAGE,
        OTHER
    }

    interface Call {
        void run() throws FabricException;
    }

    interface Query<T> {
        T get() throws FabricException;
    }

    private final FabricException failure;

    WireException(FabricException failure) {
        super(failure.getMessage());
        this.failure = failure;
    }

    static void run(Call call) throws WireException {
        try {
            call.run();
        } catch (FabricException e) {
            throw new WireException(e);
        }
    }

    static <T> T get(Query<T> query) throws WireException {
        try {
            return query.get();
        } catch (FabricException e) {
            throw new WireException(e);
        }
    }

    public Kind kind() {
        return switch (failure.errno()) {
            case Errno.EADDRINUSE -> Kind.ADDRESS_IN_USE;
            case Errno.ENODEV, Errno.EADDRNOTAVAIL, Errno.EAFNOSUPPORT -> Kind.BAD_ADDRESS;
            case Errno.ENETUNREACH, Errno.EHOSTUNREACH -> Kind.UNREACHABLE;
            default -> Errno.isShortage(failure.errno()) ? Kind.SHORTAGE : Kind.OTHER;
        };
    }

    /** Converts this to Hawser's exception for a failure to open something. {@code what} begins the message. */
    public HawserException whileOpening(String what) {
        return Failures.opening(what, failure);
    }
}
