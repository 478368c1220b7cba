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
import dev.hawser.internal.loop.Loop;
import dev.hawser.internal.loop.WaitQueue;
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
    private final StreamState stream;
    private final SendLog log;
    private final boolean checked;
    private final StreamChannel channel;

    /** {@code connection} is what closing the stream's channel closes. */
    public StreamHandle(StreamState stream, Closeable connection) {
        this.stream = stream;
        this.log = stream.messages;
        this.checked = stream.context.options().get(Option.CHECKED);
        this.channel = new StreamChannel(stream, connection);
    }

    @Override
    public final void send(MemorySegment message) throws HawserException, InterruptedException {
        stream.send(log, message, 0, stream.checkSize(message.byteSize()), Records.PLAIN);
    }

    @Override
    public final void send(MemorySegment... parts) throws HawserException, InterruptedException {
        if (parts.length == 1) {
            send(parts[0]);
            return;
        }
        int size = sizeOf(parts);
        if (!log.admission.mayBarge() || gather(parts, size, SendAdmission.Mode.IF_ROOM) == null) {
            var _ = stream.whenRoom(mode -> gather(parts, size, mode));
        }
    }

    @Override
    public final void send(Message message) throws HawserException, InterruptedException {
        if (message instanceof ReceivedMessage received) {
            stream.send(log, received.memory, received.offset, stream.checkSize(received.size()), Records.PLAIN);
        } else {
            send(message.segment());
        }
    }

    @Override
    public final CompletableFuture<Void> sendInPlace(Region... parts) throws HawserException, InterruptedException {
        List<RegionView> views = Arrays.stream(parts)
                .map(part -> RegionView.of(part, stream.context.owner()))
                .filter(view -> view.size() > 0)
                .toList();
        int size = stream.checkSize(views.stream().mapToLong(RegionView::size).sum());
        if (size == 0) {
            send(MemorySegment.NULL);
            return flushAsync();
        }
        InPlaceMessage message = new InPlaceMessage(stream.context.loop(), views, size);
        return stream.whenRoom(mode -> {
            RegionView.enterAll(views);
            boolean accepted = false;
            try {
                accepted = log.writeInPlace(message, mode);
                return accepted ? message.done : null;
            } finally {
                if (!accepted) {
                    RegionView.leaveAll(views);
                }
            }
        });
    }

    @Override
    public final boolean trySend(MemorySegment message) throws HawserException {
        return log.write(message, 0, stream.checkSize(message.byteSize()), Records.PLAIN, SendAdmission.Mode.TRY);
    }

    @Override
    public final boolean trySend(MemorySegment... parts) throws HawserException {
        return parts.length == 1 ? trySend(parts[0]) : gather(parts, sizeOf(parts), SendAdmission.Mode.TRY) != null;
    }

    @Override
    public final SendBuffer acquire(int size) throws HawserException, InterruptedException {
        stream.checkSize(size);
        AcquiredBuffer buffer = log.admission.mayBarge() ? log.acquire(size, SendAdmission.Mode.IF_ROOM) : null;
        if (buffer == null) {
            buffer = Loop.current() != null
                    ? log.acquire(size, SendAdmission.Mode.LOOP)
                    : stream.whenRoom(mode -> log.acquire(size, mode));
        }
        return checked ? new CheckedBuffer(Objects.requireNonNull(buffer)) : Objects.requireNonNull(buffer);
    }

    @Override
    public final @Nullable SendBuffer tryAcquire(int size) throws HawserException {
        AcquiredBuffer buffer = log.acquire(stream.checkSize(size), SendAdmission.Mode.TRY);
        return checked && buffer != null ? new CheckedBuffer(buffer) : buffer;
    }

    @Override
    public final void onWritable(WritableHandler handler) {
        stream.onWritable(Objects.requireNonNull(handler, "handler"));
    }

    @Override
    public final void flush(Duration timeout) throws HawserException, InterruptedException {
        WaitQueue.refuseOnLoop("flush");
        long timeoutNs = WaitQueue.nanos(timeout);
        Failures.await("flush", stream.flush(), timeoutNs, () -> {
            String stall = log.admission.stall();
            return stream.context.peer() + " did not confirm everything within " + Units.time(timeoutNs)
                    + (stall.isEmpty() ? "" : "; " + stall);
        });
    }

    @Override
    public final CompletableFuture<Void> flushAsync() {
        return stream.flush();
    }

    @Override
    public final void setPriority(int priority) {
        stream.setPriority(priority);
    }

    @Override
    public final long confirmed() {
        return log.confirmedMessages();
    }

    @Override
    public final void shutdownOutput() {
        stream.shutdownOutput();
    }

    @Override
    public final @Nullable Message receive() throws HawserException, InterruptedException {
        return stream.inbox.receive(WaitQueue.FOREVER);
    }

    @Override
    public final @Nullable Message receive(Duration timeout) throws HawserException, InterruptedException {
        return stream.inbox.receive(WaitQueue.nanos(timeout));
    }

    @Override
    public final @Nullable Message receive(Region into, Duration timeout) throws HawserException, InterruptedException {
        WaitQueue.refuseOnLoop("receive");
        return stream.inbox.receiveInto(into, WaitQueue.nanos(timeout)).await("receive");
    }

    @Override
    @SuppressWarnings(
            "NullAway") // One class is the future of a receive, which may give null, and of a call, which cannot.
    public final CompletableFuture<@Nullable Message> receiveAsync(Region into, Duration timeout) {
        try {
            return stream.inbox.receiveInto(into, WaitQueue.nanos(timeout));
        } catch (HawserException e) {
            return CompletableFuture.failedFuture(e);
        }
    }

    @Override
    public final @Nullable Message tryReceive() throws HawserException {
        return stream.inbox.poll();
    }

    @Override
    public final void onMessage(MessageHandler handler) {
        stream.inbox.onMessage(Objects.requireNonNull(handler, "handler"), true);
    }

    @Override
    public final CompletableFuture<Void> inputEnded() {
        return stream.inbox.inputEnded();
    }

    @Override
    public final Message call(MemorySegment request, Duration timeout) throws HawserException, InterruptedException {
        WaitQueue.refuseOnLoop("call");
        int size = stream.checkSize(request.byteSize());
        long timeoutNs = WaitQueue.nanos(timeout);
        long deadlineNs = WaitQueue.deadline(timeoutNs);
        CompletableFuture<Message> reply = new CompletableFuture<>();
        int number = stream.calls.open(null, reply);
        try {
            int tag = Records.tag(Records.REQUEST, number);
            if (!log.admission.mayBarge() || !log.write(request, 0, size, tag, SendAdmission.Mode.IF_ROOM)) {
                stream.sendWhenRoom("call", log, request, 0, size, tag, timeoutNs);
            }
            return Failures.await("call", reply, deadlineNs - System.nanoTime(), () -> stream.calls.noReply(timeoutNs));
        } finally {
            var _ = stream.calls.withdraw(number);
        }
    }

    @Override
    public final Message call(MemorySegment request, Region replyInto, Duration timeout)
            throws HawserException, InterruptedException {
        WaitQueue.refuseOnLoop("call");
        int size = stream.checkSize(request.byteSize());
        long timeoutNs = WaitQueue.nanos(timeout);
        long deadlineNs = WaitQueue.deadline(timeoutNs);
        Destination reply = Destination.in(replyInto, stream);
        try {
            int number = stream.calls.open(null, reply);
            abandonOnFailure(reply, number);
            stream.sendWhenRoom("call", log, request, 0, size, Records.tag(Records.REQUEST, number), timeoutNs);
            stream.calls.sent(number, Math.max(0, deadlineNs - System.nanoTime()));
        } catch (Throwable e) {
            reply.completeExceptionally(e);
            throw e;
        }
        return Objects.requireNonNull(reply.await("call"));
    }

    @Override
    public final CompletableFuture<Message> callAsync(MemorySegment request, Duration timeout) {
        return callAsync(
                request, stream.checkSize(request.byteSize()), WaitQueue.nanos(timeout), new CompletableFuture<>());
    }

    @Override
    public final CompletableFuture<Message> callAsync(MemorySegment request, Region replyInto, Duration timeout) {
        int size = stream.checkSize(request.byteSize());
        long timeoutNs = WaitQueue.nanos(timeout);
        Destination reply;
        try {
            reply = Destination.in(replyInto, stream);
        } catch (HawserException e) {
            return CompletableFuture.failedFuture(e);
        }
        try {
            return callAsync(request, size, timeoutNs, reply);
        } catch (RuntimeException | Error e) {
            reply.completeExceptionally(e);
            throw e;
        }
    }

    private void abandonOnFailure(CompletableFuture<Message> reply, int number) {
        var _ = reply.whenComplete((_, failure) -> {
            if (failure != null) {
                stream.calls.abandon(number);
            }
        });
    }

    private CompletableFuture<Message> callAsync(
            MemorySegment request, int size, long timeoutNs, CompletableFuture<Message> reply) {
        try {
            int number = stream.calls.open(null, reply);

            var _ = sendRequest(number, request, size, timeoutNs, SendAdmission.Mode.QUEUE);
            abandonOnFailure(reply, number);
        } catch (HawserException e) {
            if (reply instanceof Destination destination) {
                destination.failUnused(e);
            } else {
                reply.completeExceptionally(e);
            }
        }
        return reply;
    }

    @Override
    public final boolean tryCall(MemorySegment request, Duration timeout, ReplyHandler handler) throws HawserException {
        int size = stream.checkSize(request.byteSize());
        long timeoutNs = WaitQueue.nanos(timeout);
        int number = stream.calls.open(Objects.requireNonNull(handler, "handler"), null);
        return sendRequest(number, request, size, timeoutNs, SendAdmission.Mode.TRY);
    }

    @Override
    public final ByteChannel asChannel() {
        return channel;
    }

    /** On the loop: returns this stream as a {@link ByteStream}. Use it instead of {@link #onMessage}. */
    public final ByteStream asBytes(ByteStream.Reader reader, Supplier<Optional<TcpPath>> onlyPath) {
        return new ByteStream(stream, reader, onlyPath);
    }

    /**
     * Returns true if and only if the call's handler or future gets an outcome. If the stream ends meanwhile, the call
     * may get that failure as its outcome although the request was never sent.
     */
    private boolean sendRequest(int number, MemorySegment request, int size, long timeoutNs, SendAdmission.Mode mode)
            throws HawserException {
        try {
            if (!log.write(request, 0, size, Records.tag(Records.REQUEST, number), mode)) {
                return !stream.calls.withdraw(number);
            }
        } catch (Throwable e) {
            if (stream.calls.withdraw(number)) {
                throw e;
            }
        }
        stream.calls.sent(number, timeoutNs);
        return true;
    }

    private int sizeOf(MemorySegment[] parts) {
        long size = 0;
        for (MemorySegment part : parts) {
            size += part.byteSize();
        }
        return stream.checkSize(size);
    }

    /** Sends the parts as one message. Returns null if there was no room, and otherwise the buffer, already sent. */
    private @Nullable AcquiredBuffer gather(MemorySegment[] parts, int size, SendAdmission.Mode mode)
            throws HawserException {
        try (AcquiredBuffer buffer = log.acquire(size, mode)) {
            if (buffer != null) {
                int at = 0;
                for (MemorySegment part : parts) {
                    buffer.put(at, part, 0, (int) part.byteSize());
                    at += (int) part.byteSize();
                }
                buffer.send(size);
            }
            return buffer;
        } catch (IllegalStateException e) {
            // The node may have closed meanwhile, and freed the buffer.
            log.checkOpen();
            throw e;
        }
    }
}
