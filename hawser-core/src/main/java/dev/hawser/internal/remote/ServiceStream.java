package dev.hawser.internal.remote;

import dev.hawser.HawserException;
import dev.hawser.Option;
import dev.hawser.Options;
import dev.hawser.Stream;
import dev.hawser.internal.report.Counters;
import dev.hawser.internal.stream.StreamContext;
import dev.hawser.internal.wire.Service;
import dev.hawser.internal.wire.ServiceCodec;
import dev.hawser.internal.wire.Violation;

/**
 * The stream that carries {@link Service} messages. Like any stream it delivers once and in order across a failover,
 * which is what lets the exchanges on it do without sequence numbers.
 */
final class ServiceStream {
    /** Takes a message, whose data is valid during the call. */
    interface Listener {
        void onMessage(Service message) throws Violation;
    }

    private static final int WINDOW = 2 << 20;
    private static final int MAX_MESSAGE = Service.MAX_DATA + 32;

    /**
     * More than an honest pair of ends can have unanswered in both directions, so they never hold each other up. A peer
     * that asks without reading fills it, and is then not listened to.
     */
    private static final int SEND_QUEUE = 8 << 20;

    private final Stream stream;
    private final Conduit conduit;
    private final StreamContext context;
    private boolean broken;

    ServiceStream(Stream stream, Conduit conduit, StreamContext context) {
        this.stream = stream;
        this.conduit = conduit;
        this.context = context;
    }

    static StreamContext contextBeside(StreamContext of) {
        Options options = Options.builder()
                .set(Option.WINDOW, WINDOW)
                .set(Option.MAX_MESSAGE_SIZE, MAX_MESSAGE)
                .set(Option.SEND_QUEUE, SEND_QUEUE)
                .build();
        return new StreamContext(
                of.owner(),
                of.pool(),
                of.flush(),
                of.abort(),
                new Counters(null),
                of.peer(),
                options,
                MAX_MESSAGE,
                WINDOW);
    }

    void listen(Listener listener) {
        stream.onMessage(message -> {
            try {
                if (!broken) {
                    listener.onMessage(ServiceCodec.decode(message.segment()));
                }
            } catch (Violation e) {
                broken = true;
                conduit.onViolation(e);
            }
        });
    }

    /** On the loop. A message that is not sent is one of a connection that is ending. */
    void send(Service message) {
        try {
            stream.send(ServiceCodec.encode(message));
        } catch (HawserException.Limit e) {
            context.abort().accept(e);
        } catch (HawserException e) {
            broken = true;
        } catch (InterruptedException e) {
            throw new AssertionError("a loop never waits", e);
        }
    }
}
