package dev.hawser.internal.stream;

import dev.hawser.HawserException;
import dev.hawser.Message;
import dev.hawser.MessageHandler;
import dev.hawser.Option;
import dev.hawser.Region;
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
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.channels.ByteChannel;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** A stream as the application holds it. Thread-safe. */
public class StreamHandle extends CallerHandle implements Stream {
    private final SendLog log;
    private final boolean checked;
    private final StreamChannel channel;

    /** {@code connection} is what closing the stream's channel closes. */
    public StreamHandle(StreamState stream, Closeable connection) {
        super(stream);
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
        stream.send(log, parts, stream.checkSize(Parts.size(parts)), Records.PLAIN);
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
        List<RegionView> views = Parts.views(stream, parts);
        return stream.whenRoom(log, mode -> Parts.inPlace(stream, log, views, Records.PLAIN, 0, mode));
    }

    @Override
    public final void sendFile(FileChannel file, long position, int size) throws IOException, InterruptedException {
        FileMessages.copy(this, MemorySegment.NULL, file, position, stream.checkSize(size));
    }

    @Override
    public final CompletableFuture<Void> sendFileInPlace(MemorySegment head, Path file, long position, int size)
            throws IOException, InterruptedException {
        checkRange(head, position, size);
        if (!FileMessages.tryInPlace(stream, head, file, position, size)) {
            try (FileChannel channel = FileChannel.open(file)) {
                FileMessages.copy(this, head, channel, position, size);
            }
        }
        return stream.flush();
    }

    @Override
    public final boolean trySendFileInPlace(MemorySegment head, Path file, long position, int size)
            throws HawserException {
        checkRange(head, position, size);
        return FileMessages.tryAtOnce(stream, head, file, position, size);
    }

    private void checkRange(MemorySegment head, long position, int size) throws HawserException {
        stream.checkSize(head.byteSize() + stream.checkSize(size));
        if (position < 0) {
            throw new IllegalArgumentException("a position in a file must be 0 or more, not " + position);
        }
    }

    @Override
    public final boolean trySend(MemorySegment message) throws HawserException {
        return log.write(message, 0, stream.checkSize(message.byteSize()), Records.PLAIN, SendAdmission.Mode.TRY);
    }

    @Override
    public final boolean trySend(MemorySegment... parts) throws HawserException {
        return Parts.copy(log, parts, stream.checkSize(Parts.size(parts)), Records.PLAIN, 0, SendAdmission.Mode.TRY);
    }

    @Override
    public final SendBuffer acquire(int size) throws HawserException, InterruptedException {
        stream.checkSize(size);
        AcquiredBuffer buffer = log.admission.mayBarge() ? log.acquire(size, SendAdmission.Mode.IF_ROOM) : null;
        if (buffer == null) {
            buffer = Loop.current() != null
                    ? log.acquire(size, SendAdmission.Mode.LOOP)
                    : stream.whenRoom(log, mode -> log.acquire(size, mode));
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
    public final ByteChannel asChannel() {
        return channel;
    }

    /** On the loop: returns this stream as a {@link ByteStream}. Use it instead of {@link #onMessage}. */
    public final ByteStream asBytes(ByteStream.Reader reader, Supplier<Optional<TcpPath>> onlyPath) {
        return new ByteStream(stream, reader, onlyPath);
    }
}
