package dev.hawser.testkit.sim.shm;

import dev.hawser.internal.fabric.Errno;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.LocalSocket;
import dev.hawser.internal.fabric.Memory;
import dev.hawser.internal.fabric.Poller;
import dev.hawser.internal.fabric.SharedMemory;
import dev.hawser.testkit.sim.os.Call;
import dev.hawser.testkit.sim.os.Kind;
import dev.hawser.testkit.sim.os.SimPollable;
import dev.hawser.testkit.sim.os.SimProcess;
import dev.hawser.testkit.sim.os.World;
import java.lang.foreign.MemorySegment;
import java.util.ArrayDeque;
import java.util.Queue;
import org.jspecify.annotations.Nullable;

/** A connected Unix socket. What is sent can be read at once, but the reader's poller hears of it a little later. */
final class SimUnixSocket extends SimPollable implements LocalSocket {
    private static final long WAKE_UP_NS = 2_000;

    /** About as many sends as Linux queues. */
    private static final int MAX_UNREAD = 256;

    @SuppressWarnings("ArrayRecordComponent") // They are never compared.
    private record Sent(byte[] bytes, @Nullable MemorySegment memory) {}

    /** The kernel's side of a socket, which exists before it is accepted. */
    static final class End {
        private final World world;
        private final boolean sameUser;
        private final Queue<Sent> unread = new ArrayDeque<>();
        private End peer = this;
        private Runnable onChange = () -> {};
        private boolean closed;

        private End(World world, boolean sameUser) {
            this.world = world;
            this.sameUser = sameUser;
        }

        static End pair(World world, boolean sameUser) {
            End one = new End(world, sameUser);
            one.peer = new End(world, sameUser);
            one.peer.peer = one;
            return one;
        }

        End peer() {
            return peer;
        }

        void close() {
            closed = true;
            onChange = () -> {};
            unread.clear();
            peer.changed();
        }

        private boolean take(Sent sent) {
            boolean taken = !closed && unread.size() < MAX_UNREAD;
            if (taken) {
                unread.add(sent);
                changed();
            }
            return taken;
        }

        private void changed() {
            world.hardwareAfter(world.latencyNs(WAKE_UP_NS), () -> onChange.run());
        }
    }

    private final End end;
    private @Nullable MemorySegment received;

    SimUnixSocket(SimProcess process, End end) {
        super(process, Kind.UNIX_SOCKET);
        this.end = end;
        end.onChange = this::signal;
    }

    @Override
    public boolean isSameUser() {
        return end.sameUser;
    }

    @Override
    public void send(byte[] note, SharedMemory memory) throws FabricException {
        enter(Call.UNIX_SEND);
        if (!end.peer.take(new Sent(note.clone(), ((SimSharedMemory) memory).descriptor()))) {
            throw process.failure(Call.UNIX_SEND, end.peer.closed ? Errno.EPIPE : Errno.EAGAIN);
        }
    }

    @Override
    public void wakePeer() {
        if (isClosed()) {
            world.violation(this, "used after it was closed");
        }
        world.log(this, "wakes its peer");
        var _ = end.peer.take(new Sent(new byte[1], null));
    }

    /** As on Linux, a read goes on to later sends until it has met a descriptor. */
    @Override
    public int read(byte[] into) throws FabricException {
        enter(Call.UNIX_READ);
        int count = 0;
        while (count < into.length && !end.unread.isEmpty()) {
            Sent sent = end.unread.remove();
            int length = Math.min(sent.bytes().length, into.length - count);
            System.arraycopy(sent.bytes(), 0, into, count, length);
            count += length;
            if (sent.memory() != null) {
                received = process.descriptors().allows(1) ? sent.memory() : null;
                break;
            }
        }
        return count == 0 && end.peer.closed ? -1 : count;
    }

    @Override
    public boolean hasReceived() {
        return received != null;
    }

    @Override
    public Memory mapReceived(int bytes) throws FabricException {
        MemorySegment memory = received;
        received = null;
        enter(Call.MAP_SHARED);
        if (memory == null || memory.byteSize() != bytes) {
            throw process.failure(Call.MAP_SHARED, memory == null ? Errno.EMFILE : Errno.EINVAL);
        }
        return new SimSharedMemory(process, memory, false);
    }

    @Override
    public void dropReceived() {
        received = null;
    }

    @Override
    protected int readiness() {
        return end.peer.closed ? Poller.READABLE | Poller.HUNG_UP : end.unread.isEmpty() ? 0 : Poller.READABLE;
    }

    @Override
    protected void release() {
        end.close();
    }
}
