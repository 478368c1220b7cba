package dev.hawser.tests.sim;

import dev.hawser.HawserException;
import dev.hawser.Message;
import dev.hawser.Region;
import dev.hawser.SendBuffer;
import dev.hawser.Stream;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.random.RandomGenerator;

/** Sends a script's messages on one stream, through each of the API's non-blocking forms. */
final class Sender {
    static final Duration CALL_TIMEOUT = Duration.ofSeconds(2);
    private static final int FILE_FROM = 64 * 1024;
    private static final long FIRST_RETRY_NS = 20_000;
    private static final long LAST_RETRY_NS = 300_000_000;

    final Flow flow;
    private final End end;
    private final Stream stream;
    private final Model model;
    private final RandomGenerator random;
    private int left;
    private int callsOpen;
    private long retryNs = FIRST_RETRY_NS;
    private boolean peerReplies = true;
    private boolean finished;

    Sender(End end, Stream stream, Flow flow) {
        this.end = end;
        this.stream = stream;
        this.flow = flow;
        this.model = end.link.model;
        this.random = model.world.random();
        this.left = end.script.messages();
    }

    void start() {
        stream.setPriority(end.link.streams > 1 ? random.nextInt(2) : 0);
        if (end.script.onLoop()) {
            stream.onWritable(() -> model.callback(end, () -> burst(Integer.MAX_VALUE), end::handlerThrew));
        } else {
            sendLater(think());
        }
    }

    boolean isFinished() {
        return finished;
    }

    void stop() {
        left = 0;
    }

    private long think() {
        return random.nextLong(end.script.thinkNs() + 1);
    }

    private void sendLater(long delayNs) {
        end.later(delayNs, () -> {
            boolean refused = !burst(1 + random.nextInt(8));
            retryNs = refused ? Math.min(2 * retryNs, LAST_RETRY_NS) : FIRST_RETRY_NS;
            if (left > 0) {
                sendLater(refused ? retryNs : think());
            }
        });
    }

    /** Returns false if the queue was full. */
    private boolean burst(int limit) {
        try {
            for (int i = 0; i < limit && left > 0; i++) {
                if (!sendOne()) {
                    return false;
                }
                left--;
            }
        } catch (HawserException e) {
            end.refused("send", e);
            left = 0;
        }
        finishIfDone();
        return true;
    }

    private void finishIfDone() {
        if (left <= 0 && !finished && (callsOpen == 0 || end.script.ending() != Script.Ending.ORDERLY)) {
            finished = true;
            end.senderFinished();
        }
    }

    private boolean sendOne() throws HawserException {
        int form = random.nextInt(8);
        boolean call = form == 0 && peerReplies;
        Flow.Sent message = flow.draft(Math.max(size(), call ? Payloads.DISTINCT : 0), call);
        MemorySegment bytes = message.payload();
        if (call) {
            return call(message);
        }
        long cut = random.nextInt(message.size() + 1);
        boolean taken = switch (form) {
            case 1, 2 -> sendInPlace(bytes);
            case 4 -> (end.script.onLoop() && cut > 0) ? sendFromRegion(bytes, cut) : stream.trySend(bytes);
            case 5 ->
                (end.script.onLoop() && message.size() > FILE_FROM)
                        ? sendFromFile(bytes, cut % 100)
                        : stream.trySend(bytes);
            case 3 -> stream.trySend(bytes.asSlice(0, cut), bytes.asSlice(cut));
            default -> stream.trySend(bytes);
        };
        if (taken) {
            flow.sent(message);
            if (random.nextInt(8) == 0) {
                flush(() -> {});
            }
        }
        return taken;
    }

    /** Favours the sizes at which the engine changes its mind: none, the largest, and just around powers of two. */
    private int size() {
        int max = end.script.maxSize();
        return switch (random.nextInt(8)) {
            case 0 -> random.nextBoolean() ? 0 : max;
            case 1, 2 -> Math.clamp((1L << random.nextInt(6, 17)) + random.nextInt(-40, 9), 0, max);
            case 3, 4 -> random.nextInt(max + 1);
            default -> random.nextInt(Math.min(max, 256) + 1);
        };
    }

    private boolean sendInPlace(MemorySegment bytes) throws HawserException {
        int size = (int) bytes.byteSize();
        try (SendBuffer buffer = stream.tryAcquire(Math.min(size + random.nextInt(16), end.script.maxSize()))) {
            if (buffer != null) {
                buffer.put(0, bytes, 0, size);
                buffer.send(size);
            }
            return buffer != null;
        }
    }

    /** Only a loop can do this without waiting. */
    private boolean sendFromRegion(MemorySegment bytes, long cut) throws HawserException {
        Region region = end.allocate((int) bytes.byteSize());
        if (region == null) {
            return stream.trySend(bytes);
        }
        region.segment().copyFrom(bytes);
        try {
            model.onOutcome(
                    end,
                    stream.sendInPlace(region.slice(0, cut), region.slice(cut, region.size() - cut)),
                    (_, _) -> {});
            return true;
        } catch (InterruptedException e) {
            throw new AssertionError(e);
        } finally {
            var _ = region.closeAsync();
        }
    }

    /** Only a loop can do this without waiting. */
    private boolean sendFromFile(MemorySegment bytes, long head) throws HawserException {
        try {
            Path file = Files.createTempFile("hawser", null);
            try {
                Files.write(file, bytes.toArray(ValueLayout.JAVA_BYTE));
                int size = (int) (bytes.byteSize() - head);
                if (head % 2 == 0 || !stream.trySendFileInPlace(bytes.asSlice(0, head), file, head, size)) {
                    model.onOutcome(
                            end, stream.sendFileInPlace(bytes.asSlice(0, head), file, head, size), (_, _) -> {});
                }
                return true;
            } finally {
                Files.delete(file);
            }
        } catch (UnsupportedOperationException _) {
            // It was to be copied, but a file channel cannot read into unguarded simulated memory.
            return stream.trySend(bytes);
        } catch (HawserException e) {
            throw e;
        } catch (IOException | InterruptedException e) {
            throw new AssertionError(e);
        }
    }

    private boolean call(Flow.Sent request) throws HawserException {
        Region region =
                random.nextInt(3) == 0 ? end.allocate((int) request.reply().byteSize()) : null;
        CompletableFuture<Message> reply = region == null
                ? stream.callAsync(request.payload(), CALL_TIMEOUT)
                : stream.callAsync(request.payload(), region, CALL_TIMEOUT);
        if (region != null) {
            var _ = region.closeAsync();
        }
        if (reply.isCompletedExceptionally()) {
            if (reply.exceptionNow() instanceof HawserException.Limit limit
                    && limit.getMessage().contains("is full")) {
                return false;
            }
            if (reply.exceptionNow() instanceof HawserException.Closed) {
                // The peer may only have half-closed, which leaves plain messages possible.
                peerReplies = false;
                return sendOne();
            }
            throw (HawserException) reply.exceptionNow();
        }
        flow.sent(request);
        callsOpen++;
        model.deadline(end.process(), "a call", CALL_TIMEOUT, reply);
        model.onOutcome(end, reply, (message, error) -> {
            checkReply(request, message, error);
            callsOpen--;
            finishIfDone();
        });
        return true;
    }

    private void checkReply(Flow.Sent request, Message reply, HawserException error) {
        if (error == null) {
            try (reply) {
                if (reply.segment().mismatch(request.reply()) >= 0) {
                    model.world.violation(flow, "the reply to " + request + " is another's, or damaged");
                }
            }
        } else if (error instanceof HawserException.Timeout && end.link.isUndisturbed()) {
            if (model.world.nowNs() < request.timeNs() + CALL_TIMEOUT.toNanos() - 1_000_000) {
                model.world.violation(flow, "a call timed out early");
            } else if (flow.wasLeftOut(request)) {
                model.world.violation(flow, request + " was left out, and its caller was not told");
            }
        } else if (error instanceof HawserException.Failed) {
            if (!flow.wasLeftUnanswered(request)) {
                end.refused("call", error);
            }
        } else if (!(error instanceof HawserException.Closed)) {
            end.refused("call", error);
        }
    }

    /** Asks for confirmation of all that was sent, and runs the action whatever the answer. */
    void flush(Runnable then) {
        int count = flow.sentCount();
        CompletableFuture<Void> flushed = stream.flushAsync();
        end.mustEndWithConnection(flushed);
        model.onOutcome(end, flushed, (_, error) -> {
            if (error == null) {
                flow.confirmed(count);
            } else {
                end.refused("flush", error);
            }
            then.run();
        });
    }

    /** Holds the engine to its count of what was confirmed, which includes the replies sent on this stream. */
    void checkConfirmed(int replies) {
        long confirmed = stream.confirmed();
        if (confirmed > flow.sentCount() + replies) {
            model.world.violation(flow, confirmed + " messages count as confirmed, which is more than were sent");
        }
        flow.confirmed((int) confirmed - replies);
    }

    void shutDown() {
        flow.endOutput();
        stream.shutdownOutput();
    }
}
