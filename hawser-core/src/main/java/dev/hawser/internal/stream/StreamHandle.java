package dev.hawser.internal.stream;

import dev.hawser.HawserException;
import dev.hawser.Message;
import dev.hawser.MessageHandler;
import dev.hawser.Option;
import dev.hawser.Region;
import dev.hawser.ReplyHandler;
import dev.hawser.SendBuffer;
import dev.hawser.Stream;
import dev.hawser.WritableHandler;
import dev.hawser.internal.loop.Gate;
import dev.hawser.internal.memory.RegionView;
import dev.hawser.internal.path.TcpPath;
import dev.hawser.internal.report.Failures;
import dev.hawser.internal.text.Units;
import dev.hawser.internal.wire.Records;
import java.io.Closeable;
import java.lang.foreign.MemorySegment;
import java.nio.channels.ByteChannel;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** A stream as the application holds it. Thread-safe. */
public class StreamHandle implements Stream {
    private static final int PLAIN = Records.tag(Records.MESSAGE, 0);

    private final Lane lane;
    private final Outbox outbox;
    private final SendQueue queue;
    private final boolean checked;
    private final StreamChannel channel;

    /** {@code connection} is what closing the stream's channel closes. */
    public StreamHandle(Lane lane, Closeable connection) {
        this.lane = lane;
        this.outbox = lane.outbox();
        this.queue = outbox.queue();
        this.checked = lane.context().options().get(Option.CHECKED);
        this.channel = new StreamChannel(lane, connection);
    }

    @Override
    public final void send(MemorySegment message) throws HawserException, InterruptedException {
        int size = outbox.checkSize(message.byteSize());
        queue.admit();
        outbox.send(message, 0, size, PLAIN);
    }

    @Override
    public final void send(MemorySegment... parts) throws HawserException, InterruptedException {
        int size = sizeOf(parts);
        queue.admit();
        gather(parts, size);
    }

    @Override
    public final void send(Message message) throws HawserException, InterruptedException {
        if (message instanceof ReceivedMessage received) {
            int size = outbox.checkSize(received.size());
            queue.admit();
            outbox.send(received.memory, received.offset, size, PLAIN);
        } else {
            send(message.segment());
        }
    }

    @Override
    public final CompletableFuture<Void> sendInPlace(Region... parts) throws HawserException, InterruptedException {
        List<RegionView> views = Arrays.stream(parts)
                .map(part -> RegionView.of(part, lane.context().owner()))
                .toList();
        int size = outbox.checkSize(views.stream().mapToLong(RegionView::size).sum());
        queue.admit();
        return outbox.sendInPlace(views, size);
    }

    @Override
    public final boolean trySend(MemorySegment message) throws HawserException {
        int size = outbox.checkSize(message.byteSize());
        boolean room = queue.tryAdmit();
        if (room) {
            outbox.send(message, 0, size, PLAIN);
        }
        return room;
    }

    @Override
    public final boolean trySend(MemorySegment... parts) throws HawserException {
        int size = sizeOf(parts);
        boolean room = queue.tryAdmit();
        if (room) {
            gather(parts, size);
        }
        return room;
    }

    @Override
    public final SendBuffer acquire(int size) throws HawserException, InterruptedException {
        outbox.checkSize(size);
        queue.admit();
        return lend(size);
    }

    @Override
    public final @Nullable SendBuffer tryAcquire(int size) throws HawserException {
        outbox.checkSize(size);
        return queue.tryAdmit() ? lend(size) : null;
    }

    @Override
    public final void onWritable(WritableHandler handler) {
        outbox.onWritable(Objects.requireNonNull(handler, "handler"));
    }

    @Override
    public final void flush(Duration timeout) throws HawserException, InterruptedException {
        Gate.refuseOnLoop("flush");
        long timeoutNs = Gate.nanos(timeout);
        Failures.await(
                "flush",
                outbox.flush(),
                timeoutNs,
                () -> lane.context().peer() + " did not confirm everything within " + Units.time(timeoutNs));
    }

    @Override
    public final CompletableFuture<Void> flushAsync() {
        return outbox.flush();
    }

    @Override
    public final void setPriority(int priority) {
        lane.setPriority(priority);
    }

    @Override
    public final long confirmed() {
        return lane.confirmed();
    }

    @Override
    public final void shutdownOutput() {
        outbox.shutdown();
    }

    @Override
    public final @Nullable Message receive() throws HawserException, InterruptedException {
        return lane.inbox().receive(Gate.FOREVER);
    }

    @Override
    public final @Nullable Message receive(Duration timeout) throws HawserException, InterruptedException {
        return lane.inbox().receive(Gate.nanos(timeout));
    }

    @Override
    public final @Nullable Message tryReceive() throws HawserException {
        return lane.inbox().poll();
    }

    @Override
    public final void onMessage(MessageHandler handler) {
        lane.inbox().onMessage(Objects.requireNonNull(handler, "handler"));
    }

    @Override
    public final CompletableFuture<Void> inputEnded() {
        return lane.inbox().inputEnded();
    }

    @Override
    public final Message call(MemorySegment request, Duration timeout) throws HawserException, InterruptedException {
        Gate.refuseOnLoop("call");
        int size = outbox.checkSize(request.byteSize());
        long timeoutNs = Gate.nanos(timeout);
        long leftNs = queue.admit(timeoutNs);
        CompletableFuture<Message> reply = new CompletableFuture<>();
        lane.calls().start(outbox, request, size, reply);
        return Failures.await("call", reply, leftNs, () -> Calls.noReply(lane.context(), timeoutNs));
    }

    @Override
    public final CompletableFuture<Message> callAsync(MemorySegment request, Duration timeout) {
        int size = outbox.checkSize(request.byteSize());
        long timeoutNs = Gate.nanos(timeout);
        CompletableFuture<Message> reply = new CompletableFuture<>();
        try {
            if (!queue.tryAdmit()) {
                throw new HawserException.Limit(
                        "call failed: the send queue to " + lane.context().peer()
                                + " is full; wait for onWritable, or raise send-queue",
                        null);
            }
            lane.calls().start(outbox, request, size, reply);
            lane.calls().expire(reply, timeoutNs);
        } catch (HawserException e) {
            reply.completeExceptionally(e);
        }
        return reply;
    }

    @Override
    public final boolean tryCall(MemorySegment request, Duration timeout, ReplyHandler handler) throws HawserException {
        Objects.requireNonNull(handler, "handler");
        int size = outbox.checkSize(request.byteSize());
        boolean room = queue.tryAdmit();
        if (room) {
            lane.calls().start(outbox, request, size, Gate.nanos(timeout), handler);
        }
        return room;
    }

    @Override
    public final ByteChannel asChannel() {
        return channel;
    }

    /** On the loop: turns this stream into bytes, in place of {@link #onMessage}. */
    public final ByteStream asBytes(ByteStream.Reader reader, Supplier<Optional<TcpPath>> onlyPath) {
        return new ByteStream(lane, reader, onlyPath);
    }

    private SendBuffer lend(int size) throws HawserException {
        return checked ? new CheckedLoan(outbox, size) : outbox.lend(size);
    }

    private int sizeOf(MemorySegment[] parts) {
        long size = 0;
        for (MemorySegment part : parts) {
            size += part.byteSize();
        }
        return outbox.checkSize(size);
    }

    private void gather(MemorySegment[] parts, int size) throws HawserException {
        try (Loan loan = outbox.lend(size)) {
            int at = 0;
            for (MemorySegment part : parts) {
                loan.put(at, part, 0, (int) part.byteSize());
                at += (int) part.byteSize();
            }
            loan.send(size);
        }
    }
}
