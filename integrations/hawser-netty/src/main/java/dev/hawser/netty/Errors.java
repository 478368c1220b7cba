package dev.hawser.netty;

import dev.hawser.HawserException;
import io.netty.channel.ConnectTimeoutException;
import java.io.IOException;
import java.net.BindException;
import java.net.ConnectException;
import java.net.NoRouteToHostException;
import java.net.SocketException;

/** Hawser's failures as the exceptions that Netty's users catch. The cause is always the failure itself. */
final class Errors {
    private Errors() {}

    static IOException ofConnect(HawserException failure) {
        String message = String.valueOf(failure.getMessage());
        return caused(
                failure instanceof HawserException.Timeout
                        ? new ConnectTimeoutException(message)
                        : message.contains("(EHOSTUNREACH)")
                                ? new NoRouteToHostException(message)
                                : new ConnectException(message),
                failure);
    }

    static IOException ofBind(HawserException failure) {
        return caused(new BindException(failure.getMessage()), failure);
    }

    /**
     * The message begins with "Connection reset", because handlers, including Netty's own, recognise a lost peer by
     * that text.
     */
    static IOException ofRead(HawserException failure) {
        return caused(new SocketException("Connection reset: " + failure.getMessage()), failure);
    }

    static IOException ofWrite(HawserException failure) {
        return caused(new SocketException("Broken pipe: " + failure.getMessage()), failure);
    }

    static IOException ofClose(HawserException failure) {
        return caused(
                new SocketException("Not all that was written is known to have arrived: " + failure.getMessage()),
                failure);
    }

    /**
     * Turns an {@link OutOfMemoryError} into a {@link SocketException} whose cause is a {@link HawserException.Limit}.
     * Returns anything else unchanged.
     */
    static Throwable ofThrown(Throwable thrown) {
        if (thrown instanceof OutOfMemoryError) {
            String message = "out of memory: " + thrown.getMessage();
            return caused(new SocketException(message), new HawserException.Limit(message, thrown));
        }
        return thrown;
    }

    private static IOException caused(IOException error, HawserException cause) {
        error.initCause(cause);
        return error;
    }
}
