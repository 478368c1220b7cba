package dev.hawser;

import java.io.IOException;
import org.jspecify.annotations.Nullable;

/**
 * A failure. Its type tells the kind, and its message gives the operation, the peer, the cause and any remedy. Several
 * futures and handlers may be given the same instance. Later releases may add kinds.
 */
public abstract class HawserException extends IOException {
    private static final long serialVersionUID = 1;

    private HawserException(String message, @Nullable Throwable cause) {
        super(message, cause);
    }

    /** A deadline passed. */
    public static final class Timeout extends HawserException {
        private static final long serialVersionUID = 1;

        /** Creates one with its cause, if any. */
        public Timeout(String message, @Nullable Throwable cause) {
            super(message, cause);
        }
    }

    /** This end closed or aborted the resource that was used, or the peer closed it gracefully. */
    public static sealed class Closed extends HawserException {
        private static final long serialVersionUID = 1;

        /** Creates one with its cause, if any. */
        public Closed(String message, @Nullable Throwable cause) {
            super(message, cause);
        }
    }

    /** A call that the server's application never saw and never will, as when the server is draining. It is safe to repeat. */
    public static final class NotRun extends Closed {
        private static final long serialVersionUID = 1;

        /** Creates one with its cause, if any. */
        public NotRun(String message, @Nullable Throwable cause) {
            super(message, cause);
        }
    }

    /** The server took a call, and {@linkplain Message#fail answered with an error}. The connection is unharmed. */
    public static final class Failed extends HawserException {
        /** The {@link #code} of a call whose handler threw. */
        public static final int THREW = -1;

        /** The {@link #code} of a call whose request was closed, or left by its handler, without an answer. */
        public static final int UNANSWERED = -2;

        private static final long serialVersionUID = 1;

        private final int code;
        private final String text;

        /** Creates one with the server's code and text. */
        public Failed(String message, int code, String text) {
            super(message, null);
            this.code = code;
            this.text = text;
        }

        /** Returns the application's code, or one of this class's negative constants. */
        public int code() {
            return code;
        }

        /** Returns the server's text, with a question mark for each control character. */
        public String text() {
            return text;
        }
    }

    /** The peer died, went silent or aborted, or no path to it is left. */
    public static final class Lost extends HawserException {
        private static final long serialVersionUID = 1;

        /** Creates one with its cause, if any. */
        public Lost(String message, @Nullable Throwable cause) {
            super(message, cause);
        }
    }

    /** An address could not be resolved, bound or reached, or the peer turned the connection down. */
    public static final class Refused extends HawserException {
        private static final long serialVersionUID = 1;

        /** Creates one with its cause, if any. */
        public Refused(String message, @Nullable Throwable cause) {
            super(message, cause);
        }
    }

    /** The peer does not speak the protocol, or broke it. */
    public static final class Protocol extends HawserException {
        private static final long serialVersionUID = 1;

        /** Creates one with its cause, if any. */
        public Protocol(String message, @Nullable Throwable cause) {
            super(message, cause);
        }
    }

    /** One end requires RDMA, and it could not be set up. */
    public static final class RdmaUnavailable extends HawserException {
        private static final long serialVersionUID = 1;

        /** Creates one with its cause, if any. */
        public RdmaUnavailable(String message, @Nullable Throwable cause) {
            super(message, cause);
        }
    }

    /** A limit of this node or of the system was reached. */
    public static final class Limit extends HawserException {
        private static final long serialVersionUID = 1;

        /** Creates one with its cause, if any. */
        public Limit(String message, @Nullable Throwable cause) {
            super(message, cause);
        }
    }

    /**
     * The peer does not allow an access: the key or the lease has ended or was never this connection's, or the access
     * is outside its range or of a kind that it forbids. The connection is unharmed. What was allowed may have been
     * done: the rest of a batch, or the part of a write that came before the revocation.
     */
    public static final class Denied extends HawserException {
        private static final long serialVersionUID = 1;

        /** Creates one with its cause, if any. */
        public Denied(String message, @Nullable Throwable cause) {
            super(message, cause);
        }
    }

    /**
     * A remote write had begun when its time ran out or its connection ended, so any part of it may have happened, or
     * may be about to. The write never reaches the peer's memory after a later transfer on the same connection.
     */
    public static final class OutcomeUnknown extends HawserException {
        private static final long serialVersionUID = 1;

        /** Creates one with its cause, if any. */
        public OutcomeUnknown(String message, @Nullable Throwable cause) {
            super(message, cause);
        }
    }
}
