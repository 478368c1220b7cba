package dev.hawser.internal.stream;

import dev.hawser.Counter;
import dev.hawser.HawserException;
import dev.hawser.Transport;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.memory.Chunk;
import dev.hawser.internal.memory.Pool;
import dev.hawser.internal.path.DataSink;
import dev.hawser.internal.path.MessageBuffer;
import dev.hawser.internal.path.Path;
import dev.hawser.internal.path.PolledPath;
import dev.hawser.internal.path.RdmaPath;
import dev.hawser.internal.path.SharedSlabs;
import dev.hawser.internal.path.ShmPath;
import dev.hawser.internal.report.Counters;
import dev.hawser.internal.report.Failures;
import dev.hawser.internal.wire.Bytes;
import dev.hawser.internal.wire.Control;
import dev.hawser.internal.wire.Frames;
import dev.hawser.internal.wire.Records;
import dev.hawser.internal.wire.Service;
import dev.hawser.internal.wire.Violation;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * A connection's streams, each created when either end first uses it. Routes incoming frames to their logs, and decides
 * in which order the logs send. The service stream is treated like the others, except that a close does not wait for
 * it. Runs on the loop, unless a method says otherwise.
 */
public final class Streams implements DataSink {
    /** Keeps a bulk transfer from starving the loop's other connections. */
    private static final int FRAMES_PER_TURN = 16;
    /** A span counts as one more frame for each of these. */
    private static final int SPAN_BYTES_PER_FRAME = 128 * 1024;

    private record Ended(HawserException reason, boolean cleanInput) {}

    final Rails rails;
    private final StreamContext context;
    private final Consumer<Violation> violations;
    private final Counters counters;
    private final int limit;
    private final StreamState first;
    private volatile StreamState[] all;
    private volatile SendLog[] logs;
    private int lastLog;
    private int lastPath;
    private boolean flowControlDue;
    private boolean stalled;
    private @Nullable PolledPath shortcut;

    /** The shortcut, if it is a ring. */
    private @Nullable ShmPath ring;

    private volatile @Nullable SharedSlabs slabs;
    private volatile boolean sendsFiles;

    // Guarded by this. A stream that is created after a shut or an end starts in that state.
    private volatile @Nullable HawserException shut;
    private @Nullable Ended ended;
    private volatile @Nullable CompletableFuture<Void> answered;

    /** Any thread may create it. */
    public Streams(StreamContext context, int limit, Consumer<Violation> violations) {
        this.context = context;
        this.limit = limit;
        this.counters = context.counters();
        this.violations = violations;
        this.rails = new Rails(context.flush());
        this.first = new StreamState(0, this, context);
        this.all = new StreamState[] {first};
        this.logs = new SendLog[] {first.messages, first.replies};
    }

    Counters counters() {
        return counters;
    }

    public int limit() {
        return limit;
    }

    /** Returns a stream, creating it if necessary. Any thread may call it, with an id below the limit. */
    public StreamState get(int id) {
        StreamState stream = find(id);
        return stream != null ? stream : create(id);
    }

    // ---- Frames in

    public void onData(MemorySegment frame, long at, long lead) throws Violation {
        int envelope = Frames.DATA_HEADER + (Frames.hasAck(lead) ? Long.BYTES : 0);
        int length = Frames.length(lead) - envelope;
        if (length <= 0) {
            throw new Violation("a data frame is empty");
        }
        int log = Frames.log(lead);
        StreamState stream = forPeer(log);
        if (Frames.hasAck(lead)) {
            stream.onAck(lead, Frames.word(frame, at, 2));
        }
        try {
            stream.receiveLog(log)
                    .onData(frame, 0, at + envelope, length, Frames.word(frame, at, 1), Frames.flags(lead));
        } catch (FabricException e) {
            context.abort().accept(context.outOfMemory(e));
        }
    }

    @Override
    public void onData(Chunk frame, long lead, int length) throws Violation {
        int envelope = Frames.DATA_HEADER + (Frames.hasAck(lead) ? Long.BYTES : 0);
        if (length <= envelope) {
            throw new Violation("a data frame is empty");
        }
        counters.addFrameReceived(Transport.Kind.RDMA, length);
        if (Frames.hasAck(lead)) {
            first.onAck(lead, frame.word(Frames.DATA_HEADER));
        }
        try {
            first.receiveLog(Frames.log(lead))
                    .onData(
                            frame.memory(),
                            frame.base(),
                            envelope,
                            length - envelope,
                            frame.word(Frames.HEADER),
                            Frames.flags(lead));
        } catch (FabricException e) {
            context.abort().accept(context.outOfMemory(e));
        }
    }

    @Override
    public void onSharedData(long lead, long position, MemorySegment memory, long base, int at, int length)
            throws Violation {
        int log = Frames.log(lead);
        counters.addFrameReceived(
                Transport.Kind.SHM, Frames.DATA_HEADER + (Frames.hasAck(lead) ? Long.BYTES : 0) + length);
        ReceiveLog target = forPeer(log).receiveLog(log);
        if (position != target.received()) {
            throw new Violation("its ring has a log at " + position + ", where " + target.received() + " is next");
        }
        int flags = Frames.flags(lead);
        if (Frames.type(lead) == Frames.DATA) {
            target.acknowledgeEarly(length);
        } else {
            // The bytes lie in the sender's own log, which it can reuse as soon as it hears.
            flags |= Frames.ACK_NOW;
        }
        try {
            target.onData(memory, base, at, length, position, flags);
        } catch (FabricException e) {
            context.abort().accept(context.outOfMemory(e));
        }
    }

    /** See {@code TcpPath.Events}. */
    public void onSpanBytes(long lead, long position, MemorySegment memory, long at) throws Violation {
        int log = Frames.log(lead);
        counters.addFrameReceived(Transport.Kind.TCP, Frames.length(lead));
        try {
            forPeer(log).receiveLog(log).onData(memory, 0, at, Frames.length(lead), position, Frames.flags(lead));
        } catch (FabricException e) {
            context.abort().accept(context.outOfMemory(e));
        }
    }

    public @Nullable MessageBuffer bufferAt(int log, long position) {
        StreamState stream = find(Frames.streamOf(log));
        return stream == null ? null : stream.receiveLog(log).bufferAt(position);
    }

    @Override
    public void onAck(long lead, long position) throws Violation {
        forPeer(Frames.log(lead)).onAck(lead, position);
    }

    public void onGrant(MemorySegment frame, long at, long lead) throws Violation {
        Frames.checkLength(lead, Frames.GRANT_LENGTH);
        long numbers = Frames.word(frame, at, 3);
        int log = Frames.log(lead);
        forPeer(log)
                .sendLog(log)
                .onGrant(
                        Frames.word(frame, at, 1),
                        Frames.checkPosition(Frames.word(frame, at, 2)),
                        (int) numbers,
                        (int) (numbers >>> 32),
                        Frames.flags(lead));
    }

    public void onAsk(MemorySegment frame, long at, long lead) throws Violation {
        Frames.checkLength(lead, Frames.ASK_LENGTH);
        int log = Frames.log(lead);
        long numbers = Frames.word(frame, at, 4);
        forPeer(log)
                .receiveLog(log)
                .onAsk(
                        Frames.checkPosition(Frames.word(frame, at, 1)),
                        Frames.checkPosition(Frames.word(frame, at, 2)),
                        Frames.checkPosition(Frames.word(frame, at, 3)),
                        (int) numbers,
                        (int) (numbers >>> 32),
                        Frames.flags(lead));
    }

    public void onAnnounce(MemorySegment frame, long at, long lead) throws Violation {
        Frames.checkLength(lead, Frames.ANNOUNCE_LENGTH);
        int log = Frames.log(lead);
        long range = Frames.word(frame, at, 3);
        long numbers = Frames.word(frame, at, 4);
        forPeer(log)
                .receiveLog(log)
                .onAnnounce(
                        Frames.checkPosition(Frames.word(frame, at, 1)),
                        Frames.word(frame, at, 2),
                        (int) range,
                        (int) (range >>> 32),
                        (int) numbers,
                        (int) (numbers >>> 32));
    }

    public void onCancel(MemorySegment frame, long at, long lead) throws Violation {
        Frames.checkLength(lead, Frames.CANCEL_LENGTH);
        if (Frames.flags(lead) > Frames.MAX_CANCELS) {
            throw new Violation("it cancelled " + Frames.flags(lead) + " calls in one frame");
        }
        Requests requests = forPeer(Frames.log(lead)).requests;
        requests.onClock((int) Frames.word(frame, at, 1), context.loop().tick());
        for (int i = 0; i < Frames.flags(lead); i++) {
            requests.onCancel(frame.get(Bytes.INT, at + 2L * Long.BYTES + (long) i * Integer.BYTES) & Records.MAX_CALL);
        }
    }

    public void onReceipt(Control.Receipt receipt) throws Violation {
        forPeer(receipt.log()).sendLog(receipt.log()).onReceipt(receipt.received());
    }

    /** Bounds the memory that early frames take beyond their grants. All the connection's logs share one limit. */
    void checkGaps() throws Violation {
        long gaps = 0;
        for (StreamState stream : all) {
            gaps += stream.inbox.log.gaps() + stream.calls.log.gaps();
        }
        if (gaps > EarlyFrames.MAX_GAPS) {
            throw new Violation("it left too many gaps ahead of missing frames");
        }
    }

    // ---- Frames out

    /** Sends what is waiting, round-robin over the paths. Returns true if it stopped at {@link #FRAMES_PER_TURN}. */
    public boolean send(Path[] route) {
        // Grants and asks go first, so that they never wait behind data.
        if (flowControlDue) {
            sendFlowControl(route);
        }
        rails.request();
        for (int frames = 0, sent; frames < FRAMES_PER_TURN; frames += sent) {
            sent = sendFrame(route);
            if (sent == 0) {
                if (flowControlDue) {
                    sendFlowControl(route);
                }
                return false;
            }
        }
        return true;
    }

    /** Like {@link #send}, for paths that may carry no data. {@link #isStalled} then says whether there is some. */
    public void sendAllButData(Path[] route) {
        stalled = false;
        for (SendLog log : logs) {
            stalled |= log.sendable() > 0;
        }
        sendFlowControl(route);
    }

    /** Returns whether data was waiting for a path at the last flush. */
    public boolean isStalled() {
        return stalled;
    }

    /**
     * After a flush: sets the only path for data, on which a log may then post directly, or null for none. The shortcut
     * stays off while a GRANT, an ASK or data is waiting for a path.
     */
    public void setSendShortcut(@Nullable PolledPath path) {
        shortcut = flowControlDue || stalled ? null : path;
        ring = shortcut instanceof ShmPath shm ? shm : null;
    }

    @Nullable
    PolledPath shortcut() {
        return shortcut;
    }

    @Nullable
    ShmPath ring() {
        return ring;
    }

    /** Sets whether the path for data can send from a file. */
    public void setSendsFiles(boolean value) {
        sendsFiles = value;
    }

    /** Any thread may ask, and may get an answer that is a little old. */
    boolean sendsFiles() {
        return sendsFiles;
    }

    public void setRails(RdmaPath[] carryingData) {
        rails.set(carryingData);
    }

    @Override
    public boolean fill(RdmaPath path, int log, long position, int length) {
        StreamState stream = find(Frames.streamOf(log));
        return stream != null && stream.sendLog(log).fill(path, position, length);
    }

    /** Has the logs take their larger segments from memory that the peer can read. */
    public void writeInto(SharedSlabs shared) {
        slabs = shared;
    }

    /** Returns a buffer of a pool's {@code capacity} for a log. Any thread may call it. */
    Chunk takeBuffer(int capacity, boolean mayShare) throws FabricException {
        SharedSlabs shared = slabs;
        Chunk chunk = mayShare && shared != null && capacity > Pool.SMALL ? shared.take(capacity) : null;
        return chunk != null ? chunk : context.pool().take(capacity);
    }

    /** Sends a frame of the highest-priority log that has one ready, round-robin among logs of equal priority. Returns as how many frames it counts, or 0. */
    private int sendFrame(Path[] route) {
        SendLog[] candidates = logs;
        int best = -1;
        int bestLength = 0;
        for (int i = 0, next = lastLog; i < candidates.length; i++) {
            next = next + 1 < candidates.length ? next + 1 : 0;
            int length = candidates[next].sendable();
            if (length > 0 && (best < 0 || candidates[next].priority() > candidates[best].priority())) {
                best = next;
                bestLength = length;
            }
        }
        if (best < 0) {
            stalled = false;
            return 0;
        }
        for (int tried = 0; tried < route.length; tried++) {
            lastPath = lastPath + 1 < route.length ? lastPath + 1 : 0;
            if (candidates[best].sendOn(route[lastPath], bestLength)) {
                lastLog = best;
                stalled = false;
                return route[lastPath].sendsSpans()
                        ? 1 + Math.min(bestLength, Frames.MAX_SPAN) / SPAN_BYTES_PER_FRAME
                        : 1;
            }
        }
        context.counters().add(Counter.CREDIT_STALLS, stalled ? 0 : 1);
        stalled = true;
        return 0;
    }

    private void sendFlowControl(Path[] route) {
        for (int tried = 0; tried < route.length && flowControlDue; tried++) {
            lastPath = lastPath + 1 < route.length ? lastPath + 1 : 0;
            flowControlDue = !sendFlowControl(route[lastPath]);
        }
    }

    private boolean sendFlowControl(Path path) {
        for (StreamState stream : all) {
            if (!(stream.calls.sendCancellations(path)
                    && stream.calls.log.sendGrant(path)
                    && stream.inbox.log.sendGrant(path)
                    && stream.replies.sendAsk(path)
                    && stream.messages.sendAsk(path))) {
                return false;
            }
        }
        return true;
    }

    void flowControlDue() {
        flowControlDue = true;
        context.flush().raiseOnLoop();
    }

    void onViolation(Violation violation) {
        violations.accept(violation);
    }

    /** Has every log repeat what the peer may not have received, because a path has died. */
    public void rewind() {
        for (StreamState stream : all) {
            stream.messages.rewind();
            stream.replies.rewind();
            stream.inbox.log.onPathDied();
            stream.calls.log.onPathDied();
            stream.calls.onPathDied();
        }
    }

    // ---- Time

    /** Returns whether anything that was sent awaits the peer's answer. */
    public boolean isBusy() {
        for (SendLog log : logs) {
            if (log.isBusy()) {
                return true;
            }
        }
        return false;
    }

    public boolean needsTick() {
        for (StreamState stream : all) {
            if (stream.inbox.needsTick() || stream.calls.log.needsTick()) {
                return true;
            }
        }
        return isBusy();
    }

    /** Acknowledges what has arrived, frees idle memory, and retries the logs that wait for memory. */
    public void tick(long nowNs) {
        for (StreamState stream : all) {
            stream.messages.tick(nowNs);
            stream.replies.tick(nowNs);
            stream.inbox.tick(nowNs);
            stream.calls.tick(nowNs);
        }
    }

    /** Describes which streams are stalled and why, for the node's list of resources. Any thread may call it. */
    public String stalls() {
        return Arrays.stream(all).map(StreamState::stall).collect(Collectors.joining());
    }

    // ---- Closing

    /** Hands over no more requests. The future completes when those that were handed over need no answer any more. */
    public CompletableFuture<Void> refuseRequests() {
        CompletableFuture<Void> done;
        synchronized (this) {
            done = answered != null ? answered : new CompletableFuture<>();
            answered = done;
        }
        for (StreamState stream : all) {
            stream.requests.refuse(stream.inbox.hasBacklog());
        }
        settleIfAnswered();
        return Failures.view(done);
    }

    /** Returns whether every request that the application took has an answer in the log, or has been cancelled. */
    public boolean answeredAll() {
        return Arrays.stream(all).allMatch(stream -> stream.requests.answeredAll());
    }

    public void onPeerAnsweredAll() {
        for (StreamState stream : all) {
            stream.calls.onPeerAnsweredAll();
        }
    }

    /** Any thread may call it. */
    void onRequestsAnswered() {
        context.loop().execute(this::settleIfAnswered);
    }

    private void settleIfAnswered() {
        CompletableFuture<Void> done = answered;
        if (done != null && Arrays.stream(all).allMatch(stream -> stream.requests.isIdle())) {
            Failures.settle(done, null);
        }
    }

    public void requestAcks() {
        for (SendLog log : logs) {
            log.requestAck();
        }
    }

    public boolean isConfirmed() {
        return applicationLogs().allMatch(SendLog::isConfirmed);
    }

    /** Returns a number that grows whenever the peer takes more. Any thread may ask. */
    public long progress() {
        return applicationLogs().mapToLong(SendLog::progress).sum();
    }

    public long confirmedBytes() {
        return Arrays.stream(logs).mapToLong(SendLog::confirmed).sum();
    }

    /** Counts the messages, requests and replies that the peer has not confirmed. */
    public long unconfirmedMessages() {
        return applicationLogs().mapToLong(SendLog::unconfirmedMessages).sum();
    }

    public boolean isWhole() {
        return applicationStreams().allMatch(stream -> stream.inbox.log.isWhole() && stream.calls.log.isWhole());
    }

    public List<Control.Receipt> receipts() {
        List<Control.Receipt> receipts = new ArrayList<>();
        for (StreamState stream : all) {
            for (int log = Frames.log(stream.id, false); log <= Frames.log(stream.id, true); log++) {
                if (stream.receiveLog(log).received() > 0) {
                    receipts.add(new Control.Receipt(
                            log, (int) stream.receiveLog(log).received()));
                }
            }
        }
        return receipts;
    }

    /** From any thread: this end sends and reads no more. */
    public void shut(HawserException reason) {
        synchronized (this) {
            shut = shut == null ? reason : shut;
        }
        for (StreamState stream : all) {
            stream.shut(reason);
        }
    }

    /** From any thread: throws once this end has begun to close. */
    public void checkOpen() throws HawserException {
        HawserException reason = shut;
        if (reason != null) {
            throw reason;
        }
    }

    /** Returns whether everything sent was confirmed. */
    public boolean end(HawserException reason, boolean cleanInput) {
        StreamState[] streams;
        synchronized (this) {
            ended = new Ended(reason, cleanInput);
            streams = all;
        }
        SharedSlabs shared = slabs;
        if (shared != null) {
            shared.retire();
        }
        boolean confirmed = true;
        for (StreamState stream : streams) {
            confirmed &= stream.end(reason, cleanInput) || stream.id == Service.STREAM;
        }
        onRequestsAnswered();
        return confirmed;
    }

    private java.util.stream.Stream<StreamState> applicationStreams() {
        return Arrays.stream(all).filter(stream -> stream.id != Service.STREAM);
    }

    private java.util.stream.Stream<SendLog> applicationLogs() {
        return applicationStreams().flatMap(stream -> java.util.stream.Stream.of(stream.messages, stream.replies));
    }

    private StreamState forPeer(int log) throws Violation {
        int id = Frames.streamOf(log);
        if (id == 0) {
            return first;
        }
        if (id >= limit && id != Service.STREAM) {
            throw new Violation("it used stream " + id + ", but the limit is " + limit + " streams");
        }
        return get(id);
    }

    private @Nullable StreamState find(int id) {
        for (StreamState stream : all) {
            if (stream.id == id) {
                return stream;
            }
        }
        return null;
    }

    private synchronized StreamState create(int id) {
        StreamState stream = find(id);
        if (stream == null) {
            stream = new StreamState(id, this, id == Service.STREAM ? context.forServiceStream() : context);
            if (shut != null) {
                stream.shut(shut);
            }
            if (answered != null) {
                stream.requests.refuse(false);
            }
            if (ended != null) {
                var _ = stream.end(ended.reason(), ended.cleanInput());
            }
            SendLog[] moreLogs = Arrays.copyOf(logs, logs.length + 2);
            moreLogs[logs.length] = stream.messages;
            moreLogs[logs.length + 1] = stream.replies;
            StreamState[] more = Arrays.copyOf(all, all.length + 1);
            more[all.length] = stream;
            logs = moreLogs;
            all = more;
        }
        return stream;
    }
}
