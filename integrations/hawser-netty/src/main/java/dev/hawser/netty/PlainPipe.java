package dev.hawser.netty;

import dev.hawser.Counter;
import dev.hawser.HawserException;
import dev.hawser.Transport;
import dev.hawser.spi.eventloop.Pipe;
import dev.hawser.spi.eventloop.PlainSocket;
import java.lang.foreign.MemorySegment;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * A plain TCP connection to a peer that does not speak Hawser. It reads only when its user has consumed the last read
 * and wants another, so all further input waits in the socket.
 */
final class PlainPipe implements Pipe, PlainSocket.Events {
    /** Called when the peer turns out to speak Hawser after all. The magic has been read, and nothing after it. */
    interface LateHello {
        /**
         * Returns true if the socket has been handed over to Hawser's handshake, and the pipe then ends cleanly.
         * Returns false to make the pipe fail.
         *
         * @param untouched whether this end has neither written to the socket nor shut down its output
         */
        boolean take(boolean untouched) throws HawserException;
    }

    private final PlainSocket socket;
    private final Pipe.Events events;
    private final Transport transport;
    private @Nullable HawserException failure;
    private int unread;
    private boolean inputEnded;
    private boolean blocked;
    private boolean untouched = true;
    private boolean paused = true;
    private boolean hungUp;

    /**
     * Whether input is no longer polled. It is set only once the socket is readable while no read is wanted, and not at
     * every pause, which saves system calls.
     */
    private boolean ignoringInput;

    /** The bytes that were read to identify the peer's protocol, held until the user resumes the pipe. */
    private byte @Nullable [] firstBytes;

    /** Null once the peer's first bytes are known not to be the magic. */
    private @Nullable LateHello lateHello;

    /** Holds the peer's first bytes back for as long as they are the start of the magic. */
    private final MagicReader magic;

    private PlainPipe(PlainSocket socket, Pipe.Events events, @Nullable LateHello lateHello) {
        this.socket = socket;
        this.events = events;
        this.lateHello = lateHello;
        this.magic = new MagicReader(socket);
        this.transport =
                new Transport(Transport.Kind.TCP, socket.describe(), Optional.of("the connection is plain TCP"));
    }

    /**
     * Opens a pipe on the socket. If {@code lateHello} is given, a Hawser hello never reaches the pipe's user, however
     * late it arrives and however it is split across reads.
     */
    static Pipe.Attempt open(PlainSocket socket, Pipe.Events events, @Nullable LateHello lateHello) {
        PlainPipe pipe = new PlainPipe(socket, events, lateHello);
        try {
            socket.openAsConnection(pipe);
        } catch (HawserException e) {
            events.onFailed(e);
            return () -> {};
        }
        events.onOpened(pipe);
        if (lateHello == null || !pipe.magic.isPossible()) {
            pipe.lateHello = null;
            pipe.deliverFirst(socket.firstBytes());
        }
        return pipe::abort;
    }

    /**
     * Like {@link #open}, for a listener's client. A Hawser client that was only slow to send its hello is returned to
     * the listener, unless this end has already written to it or shut down its output.
     */
    static Pipe.Attempt accept(PlainSocket client, Pipe.Events events, boolean mayBeHawser) {
        LateHello giveBack = untouched -> {
            if (untouched) {
                client.returnToListener();
            }
            return untouched;
        };
        return open(client, events, mayBeHawser ? giveBack : null);
    }

    @Override
    public InetSocketAddress localAddress() {
        return socket.localAddress();
    }

    @Override
    public InetSocketAddress remoteAddress() {
        return socket.remoteAddress();
    }

    @Override
    public Transport transport() {
        return transport;
    }

    @Override
    public long count(Counter counter) {
        return socket.count(counter);
    }

    /** A failed write leaves the pipe open, so that what the peer sent before it closed can still be read. */
    @Override
    public int write(ByteBuffer[] parts, int count, long bytes) throws HawserException {
        checkOpen();
        untouched = false;
        int written = socket.write(parts, count);
        blocked = written == 0;
        watch();
        return written;
    }

    @Override
    public void consumed(int bytes) {
        unread -= bytes;
        resumeIfWanted();
    }

    @Override
    public void setPaused(boolean value) {
        paused = value;
        if (firstBytes != null) {
            deliverFirst(firstBytes);
        }
        resumeIfWanted();
    }

    @Override
    public boolean needsLinger() {
        return false;
    }

    @Override
    public void whenClosed(Runnable action) {
        socket.whenClosed(action);
    }

    @Override
    public @Nullable HawserException loss() {
        return null;
    }

    @Override
    public void shutdownOutput() throws HawserException {
        checkOpen();
        untouched = false;
        socket.shutdownOutput();
    }

    @Override
    public void close() {
        socket.close();
    }

    @Override
    public void abort() {
        if (socket.isOpen()) {
            socket.resetOnClose();
        }
        close();
    }

    @Override
    public void onReady(boolean readable, boolean writable, boolean peerHungUp) throws HawserException {
        if (peerHungUp) {
            hungUp = true;
            events.onHangUp();
        }
        if (readable) {
            read();
        }
        if (writable) {
            blocked = false;
            events.onWritable();
        }
        watch();
    }

    @Override
    public void onFailure(HawserException error) {
        failure = error;
        close();
        endInput(error);
        events.onWritable();
    }

    private void checkOpen() throws HawserException {
        if (!socket.isOpen()) {
            throw failure != null ? failure : new HawserException.Closed("the connection is closed", null);
        }
    }

    private boolean wantsRead() {
        return !paused && unread == 0;
    }

    private void resumeIfWanted() {
        if (ignoringInput && wantsRead()) {
            ignoringInput = false;
            try {
                watch();
            } catch (HawserException e) {
                onFailure(e);
            }
        }
    }

    private void watch() throws HawserException {
        socket.watch(!inputEnded && !ignoringInput, blocked, !inputEnded && !hungUp);
    }

    private void read() throws HawserException {
        if (lateHello != null && !readStart(lateHello)) {
            return;
        }
        if (!wantsRead()) {
            ignoringInput = true;
            return;
        }
        int count = socket.read(0, events.readSize());
        if (count < 0) {
            endInput(null);
        } else {
            deliver(socket.buffer(), count);
        }
    }

    /**
     * Reads the peer's first bytes. Returns true once they are known not to be Hawser's magic, if the socket is
     * still open.
     */
    private boolean readStart(LateHello policy) throws HawserException {
        boolean ended = !magic.read();
        if (ended && magic.bytes().length > 0) {
            throw endedBecause("it hung up within what looks like Hawser's hello");
        }
        if (ended || !magic.isPossible()) {
            lateHello = null;
            deliverFirst(magic.bytes());
            return socket.isOpen();
        }
        if (magic.isWhole()) {
            if (policy.take(untouched)) {
                endInput(null);
            }
            throw endedBecause("it speaks Hawser, but showed that only after it had been taken for an ordinary peer");
        }
        return false;
    }

    private HawserException endedBecause(String why) {
        return new HawserException.Lost("the plain TCP connection to " + socket.peer() + " ended: " + why, null);
    }

    private void deliverFirst(byte[] bytes) {
        firstBytes = paused ? bytes : null;
        if (!paused) {
            deliver(MemorySegment.ofArray(bytes), bytes.length);
        }
    }

    private void deliver(MemorySegment from, int length) {
        unread += length;
        socket.countReceived(length);
        events.onBytes(from, 0, length);
    }

    private void endInput(@Nullable HawserException error) {
        if (!inputEnded) {
            inputEnded = true;
            events.onInputEnded(error);
        }
    }
}
