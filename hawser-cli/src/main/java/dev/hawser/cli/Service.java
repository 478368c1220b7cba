package dev.hawser.cli;

import dev.hawser.Connection;
import dev.hawser.HawserException;
import dev.hawser.Listener;
import dev.hawser.Message;
import dev.hawser.MessageHandler;
import dev.hawser.Node;
import dev.hawser.Option;
import dev.hawser.Options;
import dev.hawser.RemoteKey;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Serves one connection, on its loop: echoes plain messages until a {@link Control} call asks for something else. */
final class Service implements MessageHandler {
    private static final int MAX_CHECKED_BYTES = 1 << 20;

    private final List<String> hardware;
    private final Connection connection;
    private final int maxMessageSize;
    private final ExposedRegions regions;
    private final ByteBuffer tally = ByteBuffer.allocate(Control.REPLY_BYTES).order(ByteOrder.LITTLE_ENDIAN);
    private final MemorySegment tallySegment = MemorySegment.ofArray(tally.array());
    private @Nullable Payload sink;
    private long sequence;
    private long messages;
    private long bytes;
    private ExposedRegions.@Nullable Loan loan;

    private Service(Connection connection, int maxMessageSize, ExposedRegions regions, List<String> hardware) {
        this.hardware = hardware;
        this.regions = regions;
        this.connection = connection;
        this.maxMessageSize = maxMessageSize;
    }

    /** Serves every connection of a listener. */
    static void serve(Node node, Listener listener, Options options) {
        ExposedRegions regions = new ExposedRegions(node);
        List<String> hardware = Hardware.describe();
        listener.onAccept(connection ->
                start(connection, new Service(connection, options.get(Option.MAX_MESSAGE_SIZE), regions, hardware)));
    }

    private static void start(Connection connection, Service service) {
        connection.onMessage(service);
        Futures.whenEnded(connection.inputEnded(), failure -> {
            if (failure != null) {
                connection.abort();
                return;
            }
            connection.shutdownOutput();
            // A close has a deadline, which a slow client could exceed, so deliver the echoes before closing.
            Futures.whenEnded(connection.flushAsync(), _ -> {
                var _ = connection.closeAsync();
            });
        });
    }

    @Override
    public void onMessage(Message message) throws IOException, InterruptedException {
        if (message.expectsReply()) {
            answer(message);
            return;
        }
        messages++;
        bytes += message.size();
        if (sink == null) {
            connection.send(message);
        } else {
            sink.check(message, sequence++);
        }
    }

    private void answer(Message request) throws HawserException, InterruptedException {
        if (request.size() != Control.REQUEST_BYTES) {
            refuse(request, "a request has " + Control.REQUEST_BYTES + " bytes, not " + request.size());
            return;
        }
        int operation = request.getInt(0);
        int argument = request.getInt(4);
        if (operation == Control.BORROW) {
            expose(request, argument);
            return;
        } else if (operation == Control.REVOKE || operation == Control.RETURN) {
            takeBack(request, operation == Control.RETURN);
            return;
        } else if (operation == Control.DESCRIBE) {
            reply(request, Control.OK, String.join("\n", hardware) + "\n" + Hardware.lending(regions.node));
            return;
        }
        if (operation == Control.SINK) {
            if (argument < 0 || argument > maxMessageSize) {
                refuse(request, "a message has 0 to " + maxMessageSize + " bytes, not " + argument);
                return;
            }
            sink = new Payload(argument, Payload.SAMPLED);
            sequence = 0;
        } else if (operation != Control.TALLY) {
            refuse(request, "there is no operation " + operation);
            return;
        }
        replyWithTally(request);
    }

    private void replyWithTally(Message request) throws HawserException, InterruptedException {
        tally.clear().putLong(Control.OK).putLong(messages).putLong(bytes).putLong(Heap.allocatedByThisThread());
        request.reply(tallySegment);
    }

    private void expose(Message request, int size) throws HawserException, InterruptedException {
        if (loan != null) {
            refuse(request, "it lends one region at a time on a connection");
            return;
        }
        RemoteKey key;
        try {
            loan = regions.lend(connection, size);
            key = loan.exposure().key();
        } catch (IOException e) {
            refuse(request, String.valueOf(e.getMessage()));
            return;
        }

        request.reply(ByteBuffer.allocate(Long.BYTES + RemoteKey.BYTES)
                .putLong(Control.OK)
                .put(key.toBytes())
                .array());
    }

    private void takeBack(Message request, boolean free) throws HawserException, InterruptedException {
        ExposedRegions.Loan lent = loan;
        if (lent == null || lent.region().size() > MAX_CHECKED_BYTES) {
            refuse(request, "it has lent no region of at most " + MAX_CHECKED_BYTES + " bytes");
        } else if (!free) {
            Message kept = request.keep();
            Futures.whenEnded(lent.exposure().closeAsync(), _ -> {
                try (kept) {
                    lent.region().segment().fill((byte) 0);
                    kept.reply(new byte[Control.REPLY_BYTES]);
                } catch (HawserException | InterruptedException | IllegalStateException _) {
                    connection.abort();
                }
            });
        } else if (lent.region()
                        .segment()
                        .mismatch(MemorySegment.ofArray(
                                new byte[(int) lent.region().size()]))
                >= 0) {
            refuse(request, "its memory was written after it had been taken back");
        } else {
            loan = null;
            var _ = lent.lease().revokeAsync();
            replyWithTally(request);
        }
    }

    private static void refuse(Message request, String reason) throws HawserException, InterruptedException {
        reply(request, Control.REFUSED, reason);
    }

    private static void reply(Message request, long status, String words) throws HawserException, InterruptedException {
        byte[] text = words.getBytes(StandardCharsets.UTF_8);
        request.reply(ByteBuffer.allocate(Long.BYTES + text.length)
                .order(ByteOrder.LITTLE_ENDIAN)
                .putLong(status)
                .put(text)
                .array());
    }
}
