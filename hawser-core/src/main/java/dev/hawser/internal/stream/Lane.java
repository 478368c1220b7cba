package dev.hawser.internal.stream;

import dev.hawser.HawserException;
import dev.hawser.Option;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.memory.Chunk;
import dev.hawser.internal.path.Path;
import dev.hawser.internal.wire.Control;
import dev.hawser.internal.wire.Frames;
import dev.hawser.internal.wire.Violation;
import java.lang.foreign.MemorySegment;
import java.util.Objects;

/** One stream as its connection sees it: frames in, frames out. On the loop, unless a method says otherwise. */
public final class Lane {
    private final int id;
    private final StreamContext context;
    private final SendLog log;
    private final Outbox outbox;
    private final Calls calls;
    private final Receiver receiver;
    private volatile int priority;

    /** Any thread may create one. */
    public Lane(int id, StreamContext context) {
        this.id = id;
        this.context = context;
        this.log = new SendLog(context.peerWindow(), context.options().get(Option.SEND_QUEUE), context.counters());
        this.outbox = new Outbox(context, log);
        this.calls = new Calls(context);
        this.receiver = new Receiver(context, outbox, calls);
    }

    public int id() {
        return id;
    }

    public int priority() {
        return priority;
    }

    /** Handles a DATA or ACK frame. */
    public void onFrame(MemorySegment frame, long at, long lead) throws Violation {
        long feedback = Frames.feedback(frame, at);
        onReceipt(Frames.ack(feedback));
        if (log.peerConsumed(Frames.consumed(feedback)) && log.hasUnsent()) {
            context.flush().raiseOnLoop();
        }
        if ((Frames.flags(lead) & Frames.ACK_NOW) != 0) {
            receiver.onAsked(Frames.sequence(frame, at));
        }
        if (Frames.type(lead) == Frames.DATA) {
            try {
                receiver.onData(frame, at, Frames.length(lead));
            } catch (FabricException e) {
                context.abort().accept(context.outOfMemory(e));
            }
        }
        receiver.review();
    }

    public void onReceipt(int ack) throws Violation {
        if (log.acknowledge(ack)) {
            outbox.acknowledged();
            if (log.hasUnsent()) {
                context.flush().raiseOnLoop();
            }
        }
    }

    public Control.Receipt receipt() {
        return new Control.Receipt(id, receiver.expected());
    }

    /** Returns whether a data frame may go now. */
    public boolean sendable() {
        return log.sendable();
    }

    /** Sends the frame that {@link #sendable} found, on a path that is ready, and returns its length. */
    public int sendData(Path path) {
        Frame frame = log.take(path);
        Chunk head = Objects.requireNonNull(frame.head);
        int length = frame.headLength + frame.bodyLength;
        writeHeader(frame, length, head.memory(), frame.headOffset);
        path.send(head, frame.headOffset, frame.headLength, frame.body, frame.bodyOffset, frame.bodyLength);
        return length;
    }

    void writeHeader(Frame frame, int length, MemorySegment to, long at) {
        long lead = Frames.lead(Frames.DATA, frame.ackNow ? Frames.ACK_NOW : 0, id, length);
        Frames.writeStreamHeader(to, at, lead, frame.sequence);
        receiver.writeFeedback(to, at);
    }

    /** Returns whether an ACK frame has to go, unless a data frame goes first. */
    public boolean ackDue() {
        return receiver.feedbackDue() || log.askDue();
    }

    public void sendAck(Path path, MemorySegment scratch) {
        long lead = Frames.lead(Frames.ACK, log.takeAskDue() ? Frames.ACK_NOW : 0, id, Frames.STREAM_HEADER);
        Frames.writeStreamHeader(scratch, 0, lead, log.lastSentSequence());
        receiver.writeFeedback(scratch, 0);
        path.sendCopy(scratch, Frames.STREAM_HEADER);
    }

    /** Lets other threads see what the loop itself has queued. */
    public void publish() {
        outbox.queue().publish();
    }

    /** Returns whether any frame awaits sending or acknowledgement. */
    public boolean isBusy() {
        return !log.isEmpty();
    }

    public boolean isConfirmed() {
        return outbox.isConfirmed();
    }

    public boolean isWhole() {
        return receiver.isWhole();
    }

    /** While the connection drains: has the peer acknowledge the last frame as soon as it arrives. */
    public void close() {
        log.askForAckOnce();
    }

    /** Sends the acknowledgement that found no data to ride on, and gives back the buffers of an idle stream. */
    public void tick() {
        if (receiver.owesAck()) {
            receiver.forceFeedback();
        }
        outbox.shrink();
    }

    /** A path has died, perhaps with frames and feedback in it. */
    public void rewind(Path dead) {
        log.rewind(dead);
        receiver.forceFeedback();
    }

    /** From any thread: this end sends and reads no more. What it has sent still goes out. */
    public void shut(HawserException reason) {
        outbox.queue().shut(reason);
        receiver.inbox().shut(reason);
    }

    /**
     * The connection is over. Returns whether everything sent was confirmed.
     *
     * @param cleanInput whether the peer has vouched that all it sent has arrived
     */
    public boolean end(HawserException reason, boolean cleanInput) {
        receiver.clear();
        boolean confirmed = outbox.end(reason);
        receiver.inbox().end(cleanInput ? null : reason);
        return confirmed;
    }

    void reopen(int bytes) {
        receiver.reopen(bytes);
    }

    StreamContext context() {
        return context;
    }

    SendLog log() {
        return log;
    }

    Outbox outbox() {
        return outbox;
    }

    Inbox inbox() {
        return receiver.inbox();
    }

    Calls calls() {
        return calls;
    }

    /** Any thread may ask. */
    public long confirmed() {
        return log.confirmed();
    }

    void setPriority(int value) {
        priority = value;
    }
}
